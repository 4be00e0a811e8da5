package dev.berth.agent.checkpoint.exit;

import dev.berth.api.GpuNodeStatus;
import dev.berth.api.PodExit;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The exits in the GpuNode's status, oldest first. It keeps them in memory too, in case the GpuNode is created anew. */
public final class ExitLog {
    private static final Duration KEPT_AFTER_RELEASE = Duration.ofMinutes(15);
    private static final int MOST = 512;

    private final Map<String, PodExit> exits = new LinkedHashMap<>();

    /** Takes in the stored exits, of any boot. The first record of a pod's exit is never replaced. */
    public void recall(List<PodExit> stored) {
        Map<String, PodExit> merged = new LinkedHashMap<>();
        stored.forEach(exit -> merged.put(exit.podUid(), exit));
        exits.forEach((uid, exit) -> merged.merge(
                uid, exit, (found, own) -> found.releasedAt() == null ? released(found, own.releasedAt()) : found));
        exits.clear();
        exits.putAll(merged);
    }

    void add(PodExit exit) {
        exits.putIfAbsent(exit.podUid(), exit);
    }

    /** Notes the release of each pod that no longer has a grant, and drops the exits that are too old or too many. */
    public void update(Predicate<String> podHasGrant, Instant now) {
        exits.replaceAll((uid, exit) -> exit.releasedAt() == null && !podHasGrant.test(uid)
                ? released(exit, now.truncatedTo(ChronoUnit.SECONDS).toString())
                : exit);
        exits.values().removeIf(expiredAt(now));
        if (exits.size() > MOST) {
            // The sort is stable, so the oldest of the released exits go first.
            exits.values().stream()
                    .sorted(Comparator.comparing(exit -> exit.releasedAt() == null))
                    .limit(exits.size() - MOST)
                    .toList()
                    .forEach(exit -> exits.remove(exit.podUid()));
        }
    }

    public List<PodExit> exits() {
        return List.copyOf(exits.values());
    }

    /** The status less its expired exits. Changes are measured from this, so that an expiry alone causes no write. */
    public static GpuNodeStatus withoutExpired(GpuNodeStatus status, Instant now) {
        return status.withExits(
                status.exits().stream().filter(expiredAt(now).negate()).toList());
    }

    /** The times are whole seconds in UTC, so their texts have the same order, and each poll is spared parsing them. */
    private static Predicate<PodExit> expiredAt(Instant now) {
        String oldest =
                now.minus(KEPT_AFTER_RELEASE).truncatedTo(ChronoUnit.SECONDS).toString();
        return exit -> exit.releasedAt() != null && exit.releasedAt().compareTo(oldest) < 0;
    }

    private static PodExit released(PodExit exit, @Nullable String at) {
        return new PodExit(exit.podUid(), exit.result(), exit.cause(), exit.detail(), at);
    }
}
