package dev.berth.usage;

/**
 * What was used.
 *
 * @param gpuSeconds a share counts as its fraction of the GPU's usable memory
 * @param idleGpuSeconds the part of {@code gpuSeconds} in which a pod held its grant and did nothing
 * @param vram the largest sizes of all that was added up
 * @param grantSeconds how long grants were held, summed over their GPUs, with a share counted like a whole GPU. It is 0
 *     if the size of the grants is not known
 */
public record UsageAmounts(
        double gpuSeconds,
        double idleGpuSeconds,
        double grantedMiBSeconds,
        double usedMiBSeconds,
        double joules,
        double co2Kg,
        VramPeak vram,
        double grantSeconds) {
    public static final UsageAmounts NONE = new UsageAmounts(0, 0, 0, 0, 0, 0);

    public UsageAmounts(
            double gpuSeconds,
            double idleGpuSeconds,
            double grantedMiBSeconds,
            double usedMiBSeconds,
            double joules,
            double co2Kg) {
        this(gpuSeconds, idleGpuSeconds, grantedMiBSeconds, usedMiBSeconds, joules, co2Kg, VramPeak.NONE, 0);
    }

    /** Returns these amounts as used under grants that all had this size. */
    public UsageAmounts withVram(VramPeak peak) {
        return withVram(peak, secondsToGrant(peak.grantedMiB()));
    }

    UsageAmounts withVram(VramPeak peak, double seconds) {
        return new UsageAmounts(
                gpuSeconds, idleGpuSeconds, grantedMiBSeconds, usedMiBSeconds, joules, co2Kg, peak, seconds);
    }

    /** Returns whether a grant below the largest was held for a second or more. */
    boolean hasSmallerGrants() {
        return grantSeconds - secondsToGrant(vram.grantedMiB()) >= 1;
    }

    /** Returns the part of the granted memory that grants of this size on each GPU would have saved, from 0 to 1. */
    public double fractionGrantedBeyond(long sizeMiB) {
        return vram.grantedMiB() > sizeMiB && grantedMiBSeconds > 0
                ? Math.max(0, 1 - sizeMiB * grantSeconds / grantedMiBSeconds)
                : 0;
    }

    public double gpuHours() {
        return gpuSeconds / 3600;
    }

    public double idleGpuHours() {
        return idleGpuSeconds / 3600;
    }

    public double grantedGiBHours() {
        return grantedMiBSeconds / 1024 / 3600;
    }

    public double usedGiBHours() {
        return usedMiBSeconds / 1024 / 3600;
    }

    public double kWh() {
        return joules / 3_600_000;
    }

    public UsageAmounts plus(UsageAmounts other) {
        return new UsageAmounts(
                gpuSeconds + other.gpuSeconds,
                idleGpuSeconds + other.idleGpuSeconds,
                grantedMiBSeconds + other.grantedMiBSeconds,
                usedMiBSeconds + other.usedMiBSeconds,
                joules + other.joules,
                co2Kg + other.co2Kg,
                vram.max(other.vram),
                grantSecondsBeside(other) + other.grantSecondsBeside(this));
    }

    public UsageAmounts times(double factor) {
        return new UsageAmounts(
                gpuSeconds * factor,
                idleGpuSeconds * factor,
                grantedMiBSeconds * factor,
                usedMiBSeconds * factor,
                joules * factor,
                co2Kg * factor,
                vram,
                grantSeconds * factor);
    }

    /** Grants of an unknown size are taken to be as large as those that they are added to. */
    private double grantSecondsBeside(UsageAmounts other) {
        return vram.grantedMiB() > 0 ? grantSeconds : secondsToGrant(other.vram.grantedMiB());
    }

    private double secondsToGrant(long sizeMiB) {
        return sizeMiB > 0 ? grantedMiBSeconds / sizeMiB : 0;
    }
}
