package dev.berth.agent.gpu;

/** The driver would not read or change a setting. The message is one line for people. */
public final class SettingRefusedException extends Exception {
    private final boolean lasting;

    public SettingRefusedException(String message, boolean lasting) {
        super(message);
        this.lasting = lasting;
    }

    /**
     * Returns true if the GPU lacks the setting or the agent lacks the permission. Nothing was changed then, and a
     * retry would fail too.
     */
    public boolean lasting() {
        return lasting;
    }
}
