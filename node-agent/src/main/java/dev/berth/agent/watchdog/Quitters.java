package dev.berth.agent.watchdog;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.PodRef;
import java.time.Duration;
import java.util.LinkedHashMap;

/**
 * Remembers work that exits on an emergency checkpoint as soon as it has started. Its next pod would fill the card as
 * far and exit again, for ever. So that one is left alone until the card is halfway from there to full.
 */
public final class Quitters {
    private static final Duration YOUNG = Duration.ofMinutes(1);
    private static final int MOST = 256;

    private final LinkedHashMap<String, Double> sparedBelowPercent = new LinkedHashMap<>();

    /** {@code age} is how long the pod had been on its cards when it was signalled. */
    public void exited(PodRef pod, Duration age, double cardPercent) {
        if (age.compareTo(YOUNG) >= 0) {
            sparedBelowPercent.remove(work(pod));
            return;
        }
        sparedBelowPercent.putLast(work(pod), (cardPercent + 100) / 2);
        if (sparedBelowPercent.size() > MOST) {
            sparedBelowPercent.pollFirstEntry();
        }
    }

    public boolean spares(PodRef pod, double cardPercent) {
        return cardPercent < sparedBelowPercent.getOrDefault(work(pod), 0.0);
    }

    private static String work(PodRef pod) {
        return requireNonNullElse(pod.owner(), pod.uid());
    }
}
