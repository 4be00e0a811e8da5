package dev.berth.operator.placement.share;

import java.math.BigDecimal;

/** Shares are counted in millionths of a GPU, so that sums are exact and two halves make a whole. */
public final class MicroGpus {
    public static final long GPU = 1_000_000;

    private MicroGpus() {}

    public static long of(double gpus) {
        return Math.round(gpus * GPU);
    }

    /** The part of a GPU that a grant is. */
    public static long ofGrant(long grantMiB, long usableMiB, boolean exclusive) {
        return exclusive || grantMiB >= usableMiB ? GPU : grantMiB * GPU / usableMiB;
    }

    /** Rounds to a hundredth of a GPU, for people. */
    public static double toGpus(double micro) {
        return Math.round(micro / (GPU / 100.0)) / 100.0;
    }

    public static String format(long micro) {
        return BigDecimal.valueOf(toGpus((double) micro)).stripTrailingZeros().toPlainString()
                + (micro == GPU ? " GPU" : " GPUs");
    }
}
