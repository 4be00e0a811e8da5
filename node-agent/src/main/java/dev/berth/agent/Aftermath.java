package dev.berth.agent;

import dev.berth.agent.checkpoint.FileStamp;
import dev.berth.agent.process.HostProcesses;
import dev.berth.agent.checkpoint.PodFiles;
import dev.berth.agent.ledger.Survey;
import dev.berth.api.CheckpointReport;
import dev.berth.api.GrantAnswer;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Tells whether a job has gone on after an emergency checkpoint. Until it has, its exit is put down to the signal. */
final class Aftermath {
    /** A job that means to exit may still count the step that it was in. */
    private static final Duration LAST_STEP = Duration.ofSeconds(1);

    /** For a job that reports no progress: how long after its checkpoint an exit may take. */
    private static final Duration EXIT = Duration.ofSeconds(5);

    enum Fate {
        UNCLEAR,
        WENT_ON,
        EXITED
    }

    private record Stage(CheckpointReport report, Duration since, Optional<FileStamp> progress) {}

    private final HostProcesses proc;
    private final PodFiles folders;
    private final Map<String, Stage> stages = new HashMap<>();

    Aftermath(HostProcesses proc, PodFiles folders) {
        this.proc = proc;
        this.folders = folders;
    }

    Fate of(GrantAnswer booking, CheckpointReport report, Duration grace, Survey survey, Duration now) {
        if (survey.occupantsOf(booking)
                .flatMap(occupant -> occupant.identity().stream())
                .noneMatch(who -> proc.isRunning(who.id()))) {
            stages.remove(booking.id());
            return Fate.EXITED;
        }
        Optional<FileStamp> progress = folders.stamp(booking.pod().uid(), PodFiles.PROGRESS);
        Stage stage = stages.get(booking.id());
        if (stage == null || !stage.report().equals(report)) {
            stage = new Stage(report, now, progress);
            stages.put(booking.id(), stage);
        }
        Duration wait = report.state() != CheckpointReport.State.Acknowledged
                ? grace
                : progress.equals(stage.progress()) ? EXIT : LAST_STEP;
        return now.minus(stage.since()).compareTo(wait) >= 0 ? Fate.WENT_ON : Fate.UNCLEAR;
    }

    void forgetAllBut(Set<String> grantIds) {
        stages.keySet().retainAll(grantIds);
    }
}
