package dev.berth.sandbox.bench;

import dev.berth.agent.gpu.SettingRange;
import dev.berth.agent.power.plan.PowerCeilings;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.IntStream;

/** The sandbox's A100, with the coefficients of the simulated driver's {@code sensors.c}. */
final class FittedA100 implements GpuModel {
    private static final int TOP_MHZ = 1410;
    private static final int IDLE_W = 60;
    private static final int DEFAULT_W = 500;
    private static final double KNEE = 0.955;
    private static final double VOLTAGE_FLOOR = 0.829;
    private static final double VOLTAGE_SLOPE = 0.971;
    private static final double COMPUTE_DRAW = 0.897;
    private static final double COMPUTE_CLOCKED = 0.887;
    private static final double LOADING_DRAW = 0.10;
    private static final SettingRange RANGE = new SettingRange(
            OptionalInt.of(TOP_MHZ),
            IntStream.iterate(210, mhz -> mhz <= TOP_MHZ, mhz -> mhz + 15)
                    .boxed()
                    .toList(),
            List.of(),
            Optional.of(new SettingRange.Watts(100, DEFAULT_W)));

    @Override
    public SettingRange range() {
        return RANGE;
    }

    @Override
    public Pace computing(PowerCeilings setting) {
        int mhz = setting.graphicsMHz().orElse(TOP_MHZ);
        while (watts(COMPUTE_DRAW, mhz) > setting.powerLimitW().orElse(DEFAULT_W)) {
            mhz -= 15;
        }
        return new Pace(1 / (1 + COMPUTE_CLOCKED * (1 / share(mhz) - 1)), watts(COMPUTE_DRAW, mhz));
    }

    @Override
    public double stalledW(PowerCeilings setting) {
        return watts(LOADING_DRAW, setting.graphicsMHz().orElse(TOP_MHZ));
    }

    @Override
    public double changingW(PowerCeilings setting) {
        return stalledW(setting);
    }

    private static double share(int mhz) {
        return Math.min(1, mhz / (KNEE * TOP_MHZ));
    }

    private static double watts(double draw, int mhz) {
        double voltage = Math.max(VOLTAGE_FLOOR, 1 - VOLTAGE_SLOPE * (1 - share(mhz)));
        return IDLE_W + (DEFAULT_W - IDLE_W) * draw * share(mhz) * voltage * voltage;
    }
}
