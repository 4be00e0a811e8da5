package dev.berth.usage;

/**
 * What was used.
 *
 * @param gpuSeconds a share counts as its fraction of the GPU's usable memory
 * @param idleGpuSeconds the part of {@code gpuSeconds} in which a pod held its grant and did nothing
 */
public record UsageAmounts(
        double gpuSeconds,
        double idleGpuSeconds,
        double grantedMiBSeconds,
        double usedMiBSeconds,
        double joules,
        double co2Kg,
        VramPeak vram) {
    public static final UsageAmounts NONE = new UsageAmounts(0, 0, 0, 0, 0, 0);

    public UsageAmounts(
            double gpuSeconds,
            double idleGpuSeconds,
            double grantedMiBSeconds,
            double usedMiBSeconds,
            double joules,
            double co2Kg) {
        this(gpuSeconds, idleGpuSeconds, grantedMiBSeconds, usedMiBSeconds, joules, co2Kg, VramPeak.NONE);
    }

    public UsageAmounts withVram(VramPeak peak) {
        return new UsageAmounts(gpuSeconds, idleGpuSeconds, grantedMiBSeconds, usedMiBSeconds, joules, co2Kg, peak);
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
                vram.max(other.vram));
    }

    public UsageAmounts times(double factor) {
        return new UsageAmounts(
                gpuSeconds * factor,
                idleGpuSeconds * factor,
                grantedMiBSeconds * factor,
                usedMiBSeconds * factor,
                joules * factor,
                co2Kg * factor,
                vram);
    }
}
