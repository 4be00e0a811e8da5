package dev.berth.agent.tuning;

import static java.util.Objects.requireNonNullElse;

import dev.berth.agent.cpu.PodCgroups;
import dev.berth.agent.jobfile.JobFile;
import dev.berth.agent.phase.PodActivity;
import dev.berth.agent.phase.Rate;
import dev.berth.api.MlPhase;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalLong;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Follows one pod's cgroup counters, and the files in its {@code BERTH_DIR}. */
final class PodWatch {
    private static final Duration HINT_FRESH = Duration.ofSeconds(10);
    private static final Pattern COUNT = Pattern.compile("\\d{1,18}(\\.\\d{1,18})?");

    private final Optional<Path> sharedFolder;
    private final Rate cpu = new Rate();
    private final Rate ioWait = new Rate();
    private final Rate cpuWait = new Rate();
    private Optional<PodActivity.Progress> progress = Optional.empty();
    private @Nullable Duration lastAt;

    PodWatch(Optional<Path> sharedFolder) {
        this.sharedFolder = sharedFolder;
    }

    /** The job's progress is read only if {@code paced}. */
    PodActivity read(Optional<Path> cgroup, boolean paced, Duration now, Instant wallNow) {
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
        if (paced) {
            file("progress")
                    .filter(file -> COUNT.matcher(file.text()).matches())
                    .ifPresent(file -> note(file, now, wallNow));
        } else {
            progress = Optional.empty();
        }
        lastAt = now;
        return new PodActivity(cores, waiting, hint, progress, starved);
    }

    /** The file's time is far finer than the poll. It is believed as long as it lies since the last look. */
    private void note(JobFile file, Duration now, Instant wallNow) {
        double count = Double.parseDouble(file.text());
        if (progress.filter(known -> known.count() == count).isEmpty()) {
            Duration written = now.minus(Duration.between(file.modified(), wallNow));
            Duration at =
                    Collections.min(List.of(now, Collections.max(List.of(written, requireNonNullElse(lastAt, now)))));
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
