package dev.berth.sandbox.chaos;

import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Compares what the cluster said of one task's end with the task's own records. */
record CompletionChecks(Task task, List<ProcessRecord> runs, ClusterHistory history) {
    /** The time that Berth is given to notice something and to store it. */
    private static final long TO_NOTICE_NS = Duration.ofSeconds(2).toNanos();

    /** The time that a component is given after an outage to start its watches again. */
    private static final long TO_RECOVER_NS = Duration.ofSeconds(5).toNanos();

    /** A job records its last step before it exits, so a true completion is always seen after that line. */
    Stream<String> falseCompletion() {
        return completedNs().stream()
                .map(this::stepReachedBy)
                .filter(step -> step < task.steps())
                .map(step -> "%s was reported complete at step %s of %s".formatted(task.name(), step, task.steps()));
    }

    Stream<String> repeatedWork() {
        return runs.stream()
                .filter(run -> run.lastStep() >= task.steps() && run.exitedWithZero())
                .flatMap(finished -> runs.stream()
                        .filter(later -> later.startNs() > finished.lastNs())
                        .min(Comparator.comparingLong(ProcessRecord::startNs))
                        .filter(next -> completedBefore(next) || !mayRunAgain(finished))
                        .map(next -> "%s finished step %s, and %s ran again from step %s"
                                .formatted(finished.pod(), task.steps(), next.pod(), next.firstStep()))
                        .stream());
    }

    private Optional<Long> completedNs() {
        return Optional.ofNullable(history.completedNs().get(task.name()));
    }

    private long stepReachedBy(long ns) {
        return runs.stream()
                .flatMap(run -> run.all("step"))
                .filter(line -> line.atNs() <= ns)
                .mapToLong(line -> line.number(0))
                .max()
                .orElse(0);
    }

    private boolean completedBefore(ProcessRecord run) {
        return completedNs().filter(ns -> ns < run.startNs()).isPresent();
    }

    /** Berth must run work again when it cannot know that an exit meant success. */
    private boolean mayRunAgain(ProcessRecord finished) {
        ClusterHistory.SucceededPod pod = history.succeededPods().get(finished.pod());
        return pod == null
                || pod.askedToLeave()
                || mayHaveExitedOnSignal(finished, pod)
                || removedUnseen(finished, pod);
    }

    /** A request counts like a signal, because a signal that arrives as the process exits leaves no line. */
    private boolean mayHaveExitedOnSignal(ProcessRecord run, ClusterHistory.SucceededPod pod) {
        return Stream.concat(run.signalsNs(ProcessRecord.SIGUSR1), pod.checkpointRequestedNs().stream())
                .max(Comparator.naturalOrder())
                .filter(askedNs -> !continuedAfter(run, askedNs) || agentWasDown(pod.node(), askedNs, run.lastNs()))
                .isPresent();
    }

    private static boolean continuedAfter(ProcessRecord run, long askedNs) {
        return run.firstNsAfter("checkpoint", askedNs)
                .flatMap(acknowledgedNs -> run.firstNsAfter("step", acknowledgedNs))
                .filter(progressNs -> progressNs + TO_NOTICE_NS <= run.lastNs())
                .isPresent();
    }

    private boolean agentWasDown(String node, long fromNs, long toNs) {
        return outagesOf(node).anyMatch(outage -> outage.startNs() <= toNs && fromNs <= outage.endNs());
    }

    private boolean removedUnseen(ProcessRecord run, ClusterHistory.SucceededPod pod) {
        Long removedNs = history.removedNs().get(run.pod());
        return removedNs != null
                && downThroughout(Outage.OPERATOR, run.lastNs(), removedNs)
                && downThroughout(pod.node(), run.lastNs(), removedNs);
    }

    /** Outages that follow each other too closely for the watcher to notice anything in between count as one. */
    private boolean downThroughout(String watcher, long fromNs, long toNs) {
        long downUntilNs = fromNs;
        for (Outage outage : outagesOf(watcher).toList()) {
            if (outage.startNs() - TO_NOTICE_NS <= downUntilNs) {
                downUntilNs = Math.max(downUntilNs, outage.endNs() + TO_RECOVER_NS);
            }
        }
        return downUntilNs > Math.max(fromNs, toNs);
    }

    private Stream<Outage> outagesOf(String watcher) {
        return history.outages().stream()
                .filter(outage -> outage.affects(watcher))
                .sorted(Comparator.comparingLong(Outage::startNs));
    }
}
