package dev.berth.agent.tuning;

import java.io.IOException;

/** Why the hardware is not as the policy asks. */
record Trouble(Reason reason, String message) {
    /** The worst first. */
    enum Reason {
        JournalUnusable,
        SettingHangs,
        SettingRefused
    }

    static Trouble ofJournal(IOException failure) {
        String message =
                failure.getClass() == IOException.class ? String.valueOf(failure.getMessage()) : failure.toString();
        return new Trouble(Reason.JournalUnusable, "Nothing is changed without the journal: " + message);
    }
}
