package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonCreator;

/** What a GPU needs before it takes new work, from the mildest to the most severe. */
public enum RecoveryAction {
    None,
    /** A reset, once the running work has ended. That work is safe to continue. */
    DrainAndReset,
    Reset,
    Reboot;

    @JsonCreator
    static RecoveryAction read(String name) {
        return StoredEnums.read(name, DrainAndReset);
    }

    public boolean isWorseThan(RecoveryAction other) {
        return compareTo(other) > 0;
    }

    /** Tells an administrator what to do about the GPU with this UUID. */
    public String advice(String uuid) {
        String command = "nvidia-smi --gpu-reset -i " + uuid;
        return switch (this) {
            case None -> "It needs no reset.";
            case DrainAndReset -> "Its pods keep running. When they have ended, run this on the node: " + command;
            case Reset -> "Run this on the node: " + command;
            case Reboot -> "Reboot the node.";
        };
    }

    /** Whether the work on the GPU cannot continue. */
    public boolean stopsWork() {
        return isWorseThan(DrainAndReset);
    }
}
