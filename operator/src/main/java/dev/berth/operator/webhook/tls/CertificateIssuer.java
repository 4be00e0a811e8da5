package dev.berth.operator.webhook.tls;

import java.io.IOException;
import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.SecureRandom;
import java.time.Duration;
import java.time.Instant;
import java.util.Date;
import org.bouncycastle.asn1.ASN1OctetString;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;
import org.bouncycastle.util.IPAddress;

/** Makes self-signed certificates. Each is its own root, so there is no CA key to guard or to renew. */
final class CertificateIssuer {
    private static final Duration CLOCK_SKEW = Duration.ofHours(1);

    private CertificateIssuer() {}

    /** Returns the certificate and its key, in PEM. */
    static String issue(String host, Instant now, Duration life) throws GeneralSecurityException, IOException {
        KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
        generator.initialize(256);
        KeyPair keys = generator.generateKeyPair();
        BigInteger serial = new BigInteger(120, new SecureRandom());
        X500Name name = new X500Name("CN=berth-webhook-" + serial.toString(16));

        try {
            byte[] certificate = new JcaX509v3CertificateBuilder(
                            name,
                            serial,
                            Date.from(now.minus(CLOCK_SKEW)),
                            Date.from(now.plus(life)),
                            name,
                            keys.getPublic())
                    .addExtension(Extension.subjectAlternativeName, false, names(host))
                    .build(new JcaContentSignerBuilder("SHA256withECDSA").build(keys.getPrivate()))
                    .getEncoded();
            return ServingCertificate.pem("CERTIFICATE", certificate)
                    + ServingCertificate.pem("PRIVATE KEY", keys.getPrivate().getEncoded());
        } catch (OperatorCreationException e) {
            throw new GeneralSecurityException(e);
        }
    }

    static boolean isFor(ServingCertificate identity, String host) {
        byte[] extension = identity.chain().getFirst().getExtensionValue(Extension.subjectAlternativeName.getId());
        return extension != null
                && GeneralNames.getInstance(
                                ASN1OctetString.getInstance(extension).getOctets())
                        .equals(names(host));
    }

    private static GeneralNames names(String host) {
        return new GeneralNames(
                new GeneralName(IPAddress.isValid(host) ? GeneralName.iPAddress : GeneralName.dNSName, host));
    }
}
