package dev.berth.agent.power.tuning;

import java.io.IOException;

/** Why the hardware is not as the policy asks. */
public record TuningError(Reason reason, String message) {
    /** The most severe reason comes first. */
    public enum Reason {
        JournalUnusable,
        SettingHangs,
        SettingRefused
    }

    static TuningError ofJournal(IOException failure) {
        String message =
                failure.getClass() == IOException.class ? String.valueOf(failure.getMessage()) : failure.toString();
        return new TuningError(Reason.JournalUnusable, "Nothing is changed without the journal: " + message);
    }
}
