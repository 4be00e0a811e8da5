package dev.berth.agent.telemetry;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.telemetry.phase.PodActivity;
import dev.berth.api.MlPhase;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PodActivityReaderTest {
    private static final Instant NOW = Instant.parse("2025-01-31T12:00:00Z");

    @TempDir
    Path folder;

    @Test
    void aHintCountsWhileItIsFresh() throws IOException {
        write("phase", "ncclcollective\n", NOW.minusSeconds(9));
        assertThat(look().hint()).contains(MlPhase.NcclCollective);
        write("phase", "NcclCollective\n", NOW.minusSeconds(11));
        assertThat(look().hint()).isEmpty();
        write("phase", "NcclCollective\n", NOW.plusSeconds(3600));
        assertThat(look().hint()).isEmpty();
    }

    @Test
    void progressIsTimedByItsFileButNeverBeforeTheLastLook() throws IOException {
        PodActivityReader watch = new PodActivityReader(Optional.of(folder));
        watch.read(Optional.empty(), true, Duration.ofSeconds(10), NOW);
        write("progress", "42\n", NOW.minusMillis(300));
        assertThat(watch.read(Optional.empty(), true, Duration.ofSeconds(11), NOW)
                        .progress())
                .contains(new PodActivity.Progress(42, Duration.ofMillis(10_700)));
        write("progress", "43", Instant.EPOCH);
        assertThat(watch.read(Optional.empty(), true, Duration.ofSeconds(12), NOW)
                        .progress())
                .contains(new PodActivity.Progress(43, Duration.ofSeconds(11)));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "ln -s real progress",
                "mkfifo progress",
                "mkdir progress",
                "echo 7 > progress; truncate -s 8G progress",
                "echo NaN > progress",
                "echo -1 > progress",
                ": > progress"
            })
    void anythingElseIsIgnored(String command) throws Exception {
        write("real", "7", NOW);
        assertThat(new ProcessBuilder("sh", "-c", command)
                        .directory(folder.toFile())
                        .start()
                        .waitFor())
                .isZero();
        assertThat(look().progress()).isEmpty();
    }

    @Test
    void theCgroupsCountersBecomeRates() throws IOException {
        PodActivityReader watch = new PodActivityReader(Optional.empty());
        PodActivity activity = PodActivity.UNSEEN;
        for (int second = 1; second <= 2; second++) {
            write("cpu.stat", "usage_usec %d\nuser_usec 5\n".formatted(second * 2_500_000), NOW);
            write(
                    "io.pressure",
                    "some avg10=0.00 avg60=0.00 avg300=0.00 total=%d\nfull avg10=0.00 avg60=0.00 avg300=0.00 total=0\n"
                            .formatted(second * 400_000),
                    NOW);
            activity = watch.read(Optional.of(folder), true, Duration.ofSeconds(second), NOW);
        }
        assertThat(activity.cpuCores()).hasValue(2.5);
        assertThat(activity.ioWaitShare()).hasValue(0.4);
    }

    private PodActivity look() {
        return new PodActivityReader(Optional.of(folder)).read(Optional.empty(), true, Duration.ZERO, NOW);
    }

    private void write(String name, String text, Instant modified) throws IOException {
        Files.setLastModifiedTime(Files.writeString(folder.resolve(name), text), FileTime.from(modified));
    }
}
