package dev.berth.sandbox.e2e;

/** Takes a T4 through the critical level in one small step, so that the watchdog acts and no allocation fails. */
final class CriticalGpu {
    /** What the job itself should hold: 93.5% of the GPU. */
    static final String JOB_VRAM = "14000Mi";

    /**
     * A shell command to put before the job's own. After the job's 25th step, a process with no signal handler takes
     * the GPU to 97%.
     */
    static final String CREEP =
            "(until test \"0`cat $BERTH_DIR/progress 2>/dev/null`\" -ge 25; do sleep 0.2; done; exec berth-sim --vram 523Mi --step-ms 600000) & ";

    private CriticalGpu() {}

    /** A script for {@code sh -c} that runs the job with these flags beside {@link #CREEP}. */
    static String script(String flags) {
        return CREEP + "exec berth-sim --vram " + JOB_VRAM + " " + flags;
    }
}
