package dev.berth.operator.webhook.tls;

import java.io.ByteArrayInputStream;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.PrivateKey;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.PKCS8EncodedKeySpec;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A certificate chain with its key. */
public record ServingCertificate(List<X509Certificate> chain, PrivateKey key) {
    private static final Pattern BLOCK =
            Pattern.compile("-----BEGIN (CERTIFICATE|PRIVATE KEY)-----([^-]+)-----END \\1-----");

    /** Reads certificates and a PKCS#8 key from PEM, in any order. */
    static ServingCertificate parse(String pem) throws GeneralSecurityException {
        List<X509Certificate> chain = new ArrayList<>();
        byte[] key = null;
        for (Matcher block = BLOCK.matcher(pem); block.find(); ) {
            byte[] der = Base64.getMimeDecoder().decode(block.group(2));
            if (block.group(1).equals("CERTIFICATE")) {
                chain.add((X509Certificate)
                        CertificateFactory.getInstance("X.509").generateCertificate(new ByteArrayInputStream(der)));
            } else {
                key = der;
            }
        }
        if (chain.isEmpty() || key == null) {
            throw new GeneralSecurityException(
                    "a certificate and a PKCS#8 key are needed; convert a key with: openssl pkcs8 -topk8 -nocrypt -in KEY");
        }
        return new ServingCertificate(
                chain,
                KeyFactory.getInstance(chain.getFirst().getPublicKey().getAlgorithm())
                        .generatePrivate(new PKCS8EncodedKeySpec(key)));
    }

    static String pem(String label, byte[] der) {
        return "-----BEGIN " + label + "-----\n"
                + Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(der) + "\n-----END " + label + "-----\n";
    }

    Instant expiry() {
        return chain.getFirst().getNotAfter().toInstant();
    }
}
