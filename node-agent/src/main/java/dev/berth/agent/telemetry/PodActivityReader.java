package dev.berth.agent.telemetry;

import static java.util.Objects.requireNonNullElse;

import dev.berth.agent.host.JobFile;
import dev.berth.agent.host.PodCgroups;
import dev.berth.agent.telemetry.phase.CounterRate;
import dev.berth.agent.telemetry.phase.PodActivity;
import dev.berth.api.MlPhase;
import dev.berth.request.Comparables;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalLong;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Follows one pod's cgroup counters, and the files in its {@code BERTH_DIR}. */
final class PodActivityReader {
    private static final Duration HINT_FRESH = Duration.ofSeconds(10);
    private static final Pattern COUNT = Pattern.compile("\\d{1,18}(\\.\\d{1,18})?");

    private final Optional<Path> sharedFolder;
    private final CounterRate cpu = new CounterRate();
    private final CounterRate ioWait = new CounterRate();
    private final CounterRate cpuWait = new CounterRate();
    private Optional<PodActivity.Progress> progress = Optional.empty();
    private @Nullable Duration lastAt;

    PodActivityReader(Optional<Path> sharedFolder) {
        this.sharedFolder = sharedFolder;
    }

    /** Reads the pod's counters and its {@code phase} file, and its {@code progress} file if that is asked for. */
    PodActivity read(Optional<Path> cgroup, boolean withProgress, Duration now, Instant wallNow) {
        OptionalDouble cores =
                perSecond(cpu.next(now, cgroup.map(PodCgroups::cpuMicros).orElse(OptionalLong.empty())));
        OptionalDouble waiting =
                perSecond(ioWait.next(now, cgroup.map(PodCgroups::ioWaitMicros).orElse(OptionalLong.empty())));
        OptionalDouble starved = perSecond(
                cpuWait.next(now, cgroup.map(PodCgroups::cpuWaitMicros).orElse(OptionalLong.empty())));
        Optional<MlPhase> hint = file("phase")
                .filter(file -> Duration.between(file.modified(), wallNow).abs().compareTo(HINT_FRESH) < 0)
                .flatMap(file -> Stream.of(MlPhase.values())
                        .filter(phase -> phase.name().equalsIgnoreCase(file.text()))
                        .findFirst());
        if (withProgress) {
            file("progress")
                    .filter(file -> COUNT.matcher(file.text()).matches())
                    .ifPresent(file -> note(file, now, wallNow));
        } else {
            progress = Optional.empty();
        }
        lastAt = now;
        return new PodActivity(cores, waiting, hint, progress, starved);
    }

    /** The file's time is more exact than the poll's, so it is used if it lies between the last reading and now. */
    private void note(JobFile file, Duration now, Instant wallNow) {
        double count = Double.parseDouble(file.text());
        if (progress.filter(known -> known.count() == count).isEmpty()) {
            Duration written = now.minus(Duration.between(file.modified(), wallNow));
            Duration at = Comparables.min(now, Comparables.max(written, requireNonNullElse(lastAt, now)));
            progress = Optional.of(new PodActivity.Progress(count, at));
        }
    }

    private Optional<JobFile> file(String name) {
        return sharedFolder.flatMap(folder -> JobFile.read(folder.resolve(name)));
    }

    private static OptionalDouble perSecond(OptionalDouble micros) {
        return micros.isPresent() ? OptionalDouble.of(micros.getAsDouble() / 1e6) : micros;
    }
}
