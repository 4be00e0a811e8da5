package dev.berth.operator.loop;

import dev.berth.operator.planning.Verdict;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/** Why each gated pod waits, as of the last round. */
public final class Waits {
    private final List<Consumer<String>> listeners = new CopyOnWriteArrayList<>();
    private volatile Map<String, Verdict.Wait> byPod = Map.of();

    public Optional<Verdict.Wait> of(String podUid) {
        return Optional.ofNullable(byPod.get(podUid));
    }

    /** The listener gets the UID of each pod whose reason has changed. */
    public void listen(Consumer<String> listener) {
        listeners.add(listener);
    }

    void replace(Map<String, Verdict.Wait> next) {
        Map<String, Verdict.Wait> previous = byPod;
        byPod = next;
        next.forEach((uid, wait) -> {
            if (!wait.equals(previous.get(uid))) {
                listeners.forEach(listener -> listener.accept(uid));
            }
        });
    }
}
