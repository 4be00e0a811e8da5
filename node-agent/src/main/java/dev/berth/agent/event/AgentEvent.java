package dev.berth.agent.event;

import dev.berth.api.PodRef;
import dev.berth.kube.EventReason;

/** The reasons of the events that the agent leaves on pods and on its GpuNode. */
public enum AgentEvent implements EventReason {
    VramHigh(true),
    VramOverrun(true),
    GpuUnavailable(true),
    GpuAvailable(false),
    GpuXid(true),
    EntryInvalid(true),
    CheckpointSignalled(false),
    CheckpointAcknowledged(false),
    NoCheckpointHandler(true),
    CheckpointSignalFailed(true),
    Frozen(false),
    Thawed(false),
    FreezeRefused(true),
    ThawFailed(true);

    private final boolean warning;

    AgentEvent(boolean warning) {
        this.warning = warning;
    }

    @Override
    public boolean warning() {
        return warning;
    }

    /** Takes the events that the agent publishes. */
    public interface Sink {
        void publish(PodRef pod, AgentEvent reason, String message);

        void publishOnNode(AgentEvent reason, String message);
    }
}
