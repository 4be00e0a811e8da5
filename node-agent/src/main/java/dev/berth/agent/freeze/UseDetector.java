package dev.berth.agent.freeze;

import dev.berth.agent.host.ProcessId;
import java.time.Duration;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Notices that a frozen pod is used again. A call to CUDA blocks while its process is frozen, so the sign is a thread
 * that stays busy, or stays waiting for a lock for which it did not wait before the freeze.
 */
final class UseDetector {
    static final Duration INTERVAL = Duration.ofSeconds(1);

    private Set<String> newWaits = Set.of();
    private Duration nextLook = Duration.ZERO;
    private boolean used;

    boolean used() {
        return used;
    }

    void noteUse() {
        used = true;
    }

    void look(FreezeHost host, FreezeHost.JournalEntry entry, Duration now) {
        if (!used && now.compareTo(nextLook) >= 0) {
            Set<String> waits = waitsOf(host, entry.processes());
            waits.removeAll(entry.waits());
            used = !Collections.disjoint(waits, newWaits);
            newWaits = waits;
            nextLook = now.plus(INTERVAL);
        }
    }

    static Set<String> waitsOf(FreezeHost host, List<ProcessId> processes) {
        return processes.stream()
                .flatMap(process -> host.waitsOf(process).stream())
                .collect(Collectors.toCollection(HashSet::new));
    }
}
