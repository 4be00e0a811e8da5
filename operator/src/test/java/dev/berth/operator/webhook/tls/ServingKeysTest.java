package dev.berth.operator.webhook.tls;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ServingKeysTest {
    @Test
    void takesUpRenewedFilesAndOutlastsBrokenOnes(@TempDir Path folder) throws Exception {
        Instant now = Instant.now().truncatedTo(ChronoUnit.SECONDS);
        Path file = Files.writeString(
                folder.resolve("tls.pem"), CertificateIssuer.issue("localhost", now, Duration.ofDays(1)));
        CertificateSource files = new CertificateSource.FromFiles(file, file, Duration.ofMillis(5));
        Semaphore readings = new Semaphore(0);
        CertificateSource counted = new CertificateSource() {
            @Override
            public ServingCertificate current() throws GeneralSecurityException, IOException {
                readings.release();
                return files.current();
            }

            @Override
            public Duration interval() {
                return files.interval();
            }
        };
        try (ServingKeys keys = ServingKeys.start(counted)) {
            Files.writeString(file, "half a file");
            readings.drainPermits();
            assertThat(readings.tryAcquire(2, 30, TimeUnit.SECONDS)).isTrue();
            assertThat(keys.expiry()).isEqualTo(now.plus(Duration.ofDays(1)));

            Files.writeString(file, CertificateIssuer.issue("localhost", now, Duration.ofDays(2)));

            Awaitility.await().until(() -> keys.expiry().equals(now.plus(Duration.ofDays(2))));
            assertThat(keys.getCertificateChain(keys.chooseEngineServerAlias("EC", null, null))[0]
                            .getNotAfter()
                            .toInstant())
                    .isEqualTo(keys.expiry());
        }
    }
}
