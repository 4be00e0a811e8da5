package dev.berth.agent.gpu;

/** The driver would not read or change a setting. The message is one line for people. */
public final class SettingRefused extends Exception {
    private final boolean lasting;

    public SettingRefused(String message, boolean lasting) {
        super(message);
        this.lasting = lasting;
    }

    /** The card lacks the setting or the agent the right, so nothing was changed and asking again is no use. */
    public boolean lasting() {
        return lasting;
    }
}
