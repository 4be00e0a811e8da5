package dev.berth.sandbox.bench;

import dev.berth.agent.gpu.SensorSample;
import dev.berth.agent.power.plan.PowerCeilings;
import dev.berth.agent.telemetry.phase.PodActivity;
import dev.berth.agent.telemetry.phase.Seconds;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;

/** Runs a job on a GPU whose sensors lag, and on which each change of setting holds up all work for 200 ms. */
final class PowerSimulation {
    static final double CHANGE_S = 0.2;

    private static final double UTILIZATION_TICK_S = 0.2;
    private static final double POWER_TICK_S = 0.1;
    private static final double COMPUTE_BUSY = 0.98;
    private static final double STALL_BUSY = 0.08;
    private static final double STALL_IO_WAIT = 0.8;
    private static final double NEVER = Double.POSITIVE_INFINITY;
    private static final double INSTANT_S = 1e-9;

    record Outcome(double seconds, double joules, int changes) {
        double slowdown(Outcome baseline) {
            return seconds / baseline.seconds - 1;
        }

        double saving(Outcome baseline) {
            return 1 - joules / baseline.joules;
        }
    }

    /** Whoever sets the GPU. It is asked at the time that it last named, and whenever a stall begins. */
    interface Pilot {
        /** Returns when to be asked again. */
        double steer(PowerSimulation trial);
    }

    private final GpuModel physics;
    private final JobModel job;
    private final double[] steps;
    private final Lagging utilization = new Lagging(UTILIZATION_TICK_S);
    private final Lagging power = new Lagging(POWER_TICK_S);
    private PowerCeilings setting = PowerCeilings.AS_FOUND;
    private GpuModel.Pace pace;
    private double now;
    private double joules;
    private double ioWaitS;
    private double changedUntil;
    private double stalledUntil;
    private double workS;
    private int done;
    private double doneAt;
    private int changes;

    PowerSimulation(GpuModel physics, JobModel job) {
        this.physics = physics;
        this.job = job;
        this.steps = job.steps();
        this.pace = physics.computing(setting);
    }

    static Outcome untouched(GpuModel physics, JobModel job) {
        return new PowerSimulation(physics, job).run(_ -> NEVER);
    }

    Outcome run(Pilot pilot) {
        double steerAt = 0;
        while (done < steps.length) {
            if (now >= steerAt || (now == doneAt && now < stalledUntil)) {
                steerAt = pilot.steer(this);
            }
            advance(steerAt);
        }
        return new Outcome(now, joules, changes);
    }

    void set(PowerCeilings wanted) {
        if (!wanted.equals(setting)) {
            setting = wanted;
            pace = physics.computing(setting);
            changedUntil = now + CHANGE_S;
            changes++;
        }
    }

    double now() {
        return now;
    }

    /** For a pilot with foresight only. */
    double stalledUntil() {
        return stalledUntil;
    }

    SensorSample sample() {
        return new SensorSample(
                OptionalInt.of((int) Math.round(100 * utilization.shown)),
                Optional.empty(),
                Optional.empty(),
                OptionalDouble.of(power.shown),
                setting.graphicsMHz().isPresent()
                        ? setting.graphicsMHz()
                        : physics.range().topMHz(),
                OptionalLong.of(Math.round(joules * 1000)),
                SensorSample.Links.NONE);
    }

    long ioWaitMicros() {
        return Math.round(ioWaitS * 1e6);
    }

    PodActivity.Progress progress() {
        return new PodActivity.Progress(done, Seconds.toDuration(doneAt));
    }

    private void advance(double limit) {
        double until = Math.min(limit, Math.min(utilization.tickEnd, power.tickEnd));
        if (now < stalledUntil) {
            until = Math.min(until, stalledUntil);
            ioWaitS += STALL_IO_WAIT * (until - now);
            pass(until, STALL_BUSY, physics.stalledW(setting));
        } else if (now < changedUntil) {
            pass(Math.min(until, changedUntil), COMPUTE_BUSY, physics.changingW(setting));
        } else {
            until = Math.min(until, now + (steps[done] - workS) / pace.speed());
            workS += (until - now) * pace.speed();
            pass(until, COMPUTE_BUSY, pace.watts());
            if (workS >= steps[done] - INSTANT_S) {
                workS = 0;
                done++;
                doneAt = now;
                stalledUntil = done % job.stepsPerStall() == 0 ? now + job.stallS() : stalledUntil;
            }
        }
    }

    private void pass(double until, double busy, double watts) {
        joules += watts * (until - now);
        utilization.add(busy, until - now, until);
        power.add(watts, until - now, until);
        now = until;
    }

    /** A sensor that shows the mean of its last finished tick. */
    private static final class Lagging {
        private final double tickS;
        private double tickEnd;
        private double sum;
        private double shown;

        Lagging(double tickS) {
            this.tickS = tickS;
            this.tickEnd = tickS;
        }

        void add(double value, double seconds, double until) {
            sum += value * seconds;
            if (until >= tickEnd) {
                shown = sum / tickS;
                sum = 0;
                tickEnd += tickS;
            }
        }
    }
}
