package dev.berth.agent.kube;

import static java.util.Objects.requireNonNullElse;
import static java.util.Objects.requireNonNullElseGet;

import dev.berth.api.Alarm;
import dev.berth.api.CheckpointReport;
import dev.berth.api.DisruptionCause;
import dev.berth.api.GpuNode;
import dev.berth.api.GpuNodeSpec;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GrantAnswer;
import dev.berth.api.PodExit;
import io.fabric8.kubernetes.api.model.ObjectMeta;

/** A version of the GpuNode. */
public record StoredGpuNode(
        String uid, String resourceVersion, long generation, GpuNodeSpec spec, GpuNodeStatus status) {
    public static StoredGpuNode of(GpuNode node) {
        ObjectMeta meta = node.getMetadata();
        return new StoredGpuNode(
                meta.getUid(),
                meta.getResourceVersion(),
                requireNonNullElse(meta.getGeneration(), 0L),
                requireNonNullElseGet(node.getSpec(), () -> new GpuNode().getSpec()),
                understood(requireNonNullElse(node.getStatus(), GpuNodeStatus.NONE)));
    }

    /**
     * Replaces the values of a newer release, which are read as {@code Unknown}, with the most cautious known ones. The
     * agent then writes no status because of them, and no placeholder when it writes one for another reason.
     */
    private static GpuNodeStatus understood(GpuNodeStatus status) {
        return status.withGrants(
                        status.grants().stream().map(StoredGpuNode::understood).toList())
                .withExits(status.exits().stream()
                        .map(exit -> exit.cause() == DisruptionCause.Unknown
                                ? new PodExit(exit.podUid(), exit.result(), null, exit.detail(), exit.releasedAt())
                                : exit)
                        .toList());
    }

    private static GrantAnswer understood(GrantAnswer answer) {
        Alarm alarm = answer.alarm();
        GrantAnswer known = alarm != null && alarm.cause() == DisruptionCause.Unknown ? answer.withAlarm(null) : answer;
        CheckpointReport report = answer.checkpoint();
        return report != null && report.state() == CheckpointReport.State.Unknown
                ? known.withCheckpoint(new CheckpointReport(
                        report.id(), CheckpointReport.State.Signalled, report.signalledAt(), report.result()))
                : known;
    }

    /** Resource versions of one object are rising decimal numbers. */
    boolean supersedes(StoredGpuNode other) {
        int byLength = Integer.compare(resourceVersion.length(), other.resourceVersion.length());
        return uid.equals(other.uid)
                && (byLength != 0 ? byLength : resourceVersion.compareTo(other.resourceVersion)) > 0;
    }
}
