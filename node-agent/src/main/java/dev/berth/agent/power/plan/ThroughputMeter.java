package dev.berth.agent.power.plan;

import dev.berth.agent.telemetry.phase.PodActivity;
import dev.berth.agent.telemetry.phase.Seconds;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Measures a job's speed and power. Each window begins and ends on one of the job's own progress reports. */
final class ThroughputMeter {
    private static final double SETTLE_S = 1;
    private static final double SHORTEST_S = 10;
    private static final int FEWEST_REPORTS = 3;

    record Window(double seconds, double secondsPerStep, double watts) {}

    private Duration settledAt = Duration.ZERO;
    private PodActivity.@Nullable Progress first;
    private double lastCount;
    private int reports;
    private double joules;
    private double meteredS;

    /** Drops the window in progress, because the setting or the phase has changed. */
    void restart(Duration now) {
        first = null;
        settledAt = now.plus(Seconds.toDuration(SETTLE_S));
    }

    Optional<Window> next(PodActivity.Progress progress, double newJoules, double elapsedS) {
        if (first == null || progress.count() < lastCount) {
            first = null;
            if (progress.at().compareTo(settledAt) >= 0) {
                start(progress);
            }
            return Optional.empty();
        }
        joules += newJoules;
        meteredS += elapsedS;
        if (progress.count() == lastCount) {
            return Optional.empty();
        }
        lastCount = progress.count();
        reports++;
        double seconds = Seconds.between(first.at(), progress.at());
        if (seconds < SHORTEST_S || reports < FEWEST_REPORTS) {
            return Optional.empty();
        }
        Window window = new Window(seconds, seconds / (progress.count() - first.count()), joules / meteredS);
        start(progress);
        return Optional.of(window).filter(measured -> measured.watts() > 0);
    }

    private void start(PodActivity.Progress progress) {
        first = progress;
        lastCount = progress.count();
        reports = 0;
        joules = 0;
        meteredS = 0;
    }
}
