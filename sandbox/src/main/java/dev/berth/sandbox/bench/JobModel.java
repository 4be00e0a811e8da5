package dev.berth.sandbox.bench;

import java.util.Random;

/**
 * An hour of work at full speed, in steps.
 *
 * @param stallS the wait for data after each {@code stepsPerStall} steps, which no clock shortens
 * @param noise the standard deviation of the pace, which is drawn anew for each five seconds of work
 */
record JobModel(double stepS, int stepsPerStall, double stallS, double noise, long seed) {
    private static final double HOUR_S = 3600;
    private static final double NOISE_SPELL_S = 5;

    /** Each step's seconds of work. */
    double[] steps() {
        Random random = new Random(seed);
        double[] steps = new double[(int) Math.round(HOUR_S / (stepS + stallS / stepsPerStall))];
        long spell = Math.round(NOISE_SPELL_S / stepS);
        for (int i = 0; i < steps.length; i++) {
            steps[i] = i % spell == 0 ? stepS * (1 + noise * random.nextGaussian()) : steps[i - 1];
        }
        return steps;
    }
}
