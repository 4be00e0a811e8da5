package dev.berth.replay;

import dev.berth.request.Comparables;
import java.time.Duration;
import java.util.List;

/** Counts the GPUs of a log that does not name them. nvidia-smi prints one line for each at once, and then sleeps. */
final class GpuCountDetector {
    private static final int MOST_GPUS = 16;
    private static final double AGREEING_SHARE = 0.9;

    private GpuCountDetector() {}

    static int gpus(List<Duration> times) {
        for (int gpus = 2; gpus <= MOST_GPUS && gpus < times.size(); gpus++) {
            int rounds = (times.size() - 1) / gpus;
            int agreeing = 0;
            for (int first = 0; first < rounds * gpus; first += gpus) {
                Duration longestInside = Duration.ZERO;
                for (int i = first + 1; i < first + gpus; i++) {
                    longestInside = Comparables.max(longestInside, times.get(i).minus(times.get(i - 1)));
                }
                Duration sleep = times.get(first + gpus).minus(times.get(first + gpus - 1));
                agreeing += sleep.compareTo(longestInside.multipliedBy(3)) > 0 ? 1 : 0;
            }
            if (agreeing >= AGREEING_SHARE * rounds) {
                return gpus;
            }
        }
        return 1;
    }
}
