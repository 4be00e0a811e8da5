package dev.berth.sandbox.cluster;

import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.home.Disk;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.PublicKey;
import java.security.SecureRandom;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.Date;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.asn1.x509.KeyUsage;
import org.bouncycastle.cert.X509v3CertificateBuilder;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.ContentSigner;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;

/** A sandbox's own CA, one certificate for the servers on loopback, and the key that signs service account tokens. */
record Pki(Path folder) {
    private static final X500Name AUTHORITY = new X500Name("CN=berth-sandbox-ca");

    Path caCertificate() {
        return folder.resolve("ca.crt");
    }

    Path serverCertificate() {
        return folder.resolve("server.crt");
    }

    Path serverKey() {
        return folder.resolve("server.key");
    }

    Path tokenSigningKey() {
        return folder.resolve("tokens.key");
    }

    Path tokenPublicKey() {
        return folder.resolve("tokens.pub");
    }

    String caBundle() {
        return Base64.getEncoder().encodeToString(Disk.read(caCertificate()).getBytes(StandardCharsets.US_ASCII));
    }

    void generate() throws IOException {
        try {
            KeyPair authority = keys("EC", 256);
            KeyPair server = keys("RSA", 2048);
            KeyPair tokens = keys("EC", 256);
            ContentSigner signer = new JcaContentSignerBuilder("SHA256withECDSA").build(authority.getPrivate());
            GeneralName[] names = {
                new GeneralName(GeneralName.iPAddress, "127.0.0.1"),
                new GeneralName(GeneralName.dNSName, "localhost"),
                // The Service "kubernetes", by which pods on a real node reach the API server.
                new GeneralName(GeneralName.iPAddress, "10.96.0.1")
            };
            pem(
                    caCertificate(),
                    "CERTIFICATE",
                    certificate(AUTHORITY, authority.getPublic())
                            .addExtension(Extension.basicConstraints, true, new BasicConstraints(true))
                            .addExtension(Extension.keyUsage, true, new KeyUsage(KeyUsage.keyCertSign))
                            .build(signer)
                            .getEncoded());
            pem(
                    serverCertificate(),
                    "CERTIFICATE",
                    certificate(new X500Name("CN=localhost"), server.getPublic())
                            .addExtension(Extension.subjectAlternativeName, false, new GeneralNames(names))
                            .build(signer)
                            .getEncoded());
            pem(serverKey(), "PRIVATE KEY", server.getPrivate().getEncoded());
            pem(tokenSigningKey(), "PRIVATE KEY", tokens.getPrivate().getEncoded());
            pem(tokenPublicKey(), "PUBLIC KEY", tokens.getPublic().getEncoded());
        } catch (GeneralSecurityException | OperatorCreationException e) {
            throw new SandboxException("could not make the sandbox's certificates: " + e.getMessage(), e);
        }
    }

    private static KeyPair keys(String algorithm, int bits) throws GeneralSecurityException {
        KeyPairGenerator generator = KeyPairGenerator.getInstance(algorithm);
        generator.initialize(bits);
        return generator.generateKeyPair();
    }

    private static X509v3CertificateBuilder certificate(X500Name subject, PublicKey key) {
        Instant now = Instant.now();
        return new JcaX509v3CertificateBuilder(
                AUTHORITY,
                new BigInteger(100, new SecureRandom()),
                Date.from(now.minus(Duration.ofDays(1))),
                Date.from(now.plus(Duration.ofDays(365))),
                subject,
                key);
    }

    private static void pem(Path file, String label, byte[] der) {
        String body = Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(der);
        Disk.write(file, "-----BEGIN %1$s-----\n%2$s\n-----END %1$s-----\n".formatted(label, body));
    }
}
