package dev.berth.operator.webhook.tls;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Duration;

/** Where the certificate comes from. It is asked again at intervals. */
public interface CertificateSource {
    ServingCertificate current() throws GeneralSecurityException, IOException;

    Duration interval();

    /** Files that somebody else renews, as cert-manager does through a mounted Secret. */
    record FromFiles(Path certificate, Path key, Duration interval) implements CertificateSource {
        @Override
        public ServingCertificate current() throws GeneralSecurityException, IOException {
            return ServingCertificate.parse(Files.readString(certificate) + Files.readString(key));
        }
    }
}
