package dev.berth.operator.node;

import dev.berth.operator.cache.GpuNodeRecord;
import dev.berth.operator.queue.TimerQueue;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Tells which agents are unresponsive. It uses the operator's own clock, so a node's wrong clock does not matter. */
public final class AgentLiveness {
    private static final Duration LEASE_DURATION = Duration.ofSeconds(40);
    private static final Duration ANSWER_TIMEOUT = Duration.ofSeconds(10);

    private final InstantSource clock;
    private final Map<String, Instant> leaseEnds = new HashMap<>();
    private final Map<String, Instant> answerDue = new HashMap<>();
    private final Set<String> unresponsive = new HashSet<>();
    private final TimerQueue<String> timers = new TimerQueue<>();

    public AgentLiveness(InstantSource clock) {
        this.clock = clock;
    }

    public boolean isUnresponsive(String node) {
        return unresponsive.contains(node);
    }

    public void onLeaseRenewed(String node) {
        if (leaseEnds.containsKey(node)) {
            leaseEnds.put(node, clock.instant().plus(LEASE_DURATION));
            arm(node);
        }
    }

    public void onGpuNode(Optional<GpuNodeRecord> before, Optional<GpuNodeRecord> after) {
        String node = after.or(() -> before).orElseThrow().name();
        if (after.isEmpty()) {
            leaseEnds.remove(node);
            answerDue.remove(node);
        } else {
            long answered = after.get().status().observedGeneration();
            // A new status shows that the agent is alive, and comes sooner than the next look at its Lease.
            if (before.filter(old -> old.status().equals(after.get().status())).isEmpty()) {
                leaseEnds.put(node, clock.instant().plus(LEASE_DURATION));
            }
            if (before.filter(old -> old.status().observedGeneration() == answered)
                    .isEmpty()) {
                answerDue.remove(node);
            }
            if (answered < after.get().generation()) {
                answerDue.putIfAbsent(node, clock.instant().plus(ANSWER_TIMEOUT));
            }
        }
        arm(node);
    }

    public Optional<Instant> nextDue() {
        return timers.next();
    }

    /** Returns the nodes whose agents have stopped or resumed answering. */
    public List<String> advance() {
        List<String> changed = new ArrayList<>();
        for (String node : timers.takeDue(clock.instant())) {
            if (isLate(node) ? unresponsive.add(node) : unresponsive.remove(node)) {
                changed.add(node);
            }
            arm(node);
        }
        return changed;
    }

    private void arm(String node) {
        timers.cancel(node);
        if (isLate(node) != isUnresponsive(node)) {
            timers.set(node, clock.instant());
        } else if (!isLate(node)) {
            deadlines(node).forEach(deadline -> timers.set(node, deadline));
        }
    }

    private boolean isLate(String node) {
        return deadlines(node).anyMatch(deadline -> !deadline.isAfter(clock.instant()));
    }

    private Stream<Instant> deadlines(String node) {
        return Stream.of(leaseEnds, answerDue).flatMap(times -> Stream.ofNullable(times.get(node)));
    }
}
