package dev.berth.operator.app;

import static dev.berth.operator.app.Rig.ownedBy;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.operator.client.OperatorEvent;
import dev.berth.operator.queue.WaitReason;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The cluster has no node, so a pod that is not backed off waits for another reason. */
class OverrunBackoffTest {
    private static final String SAME_WORKLOAD = "berth.dev/workload-id: w, ";

    private final Rig rig = new Rig();
    private int pods;

    @BeforeEach
    void start() {
        rig.start();
    }

    @Test
    void theDelayBeginsAtTheSecondOverrunAndDoublesUpToFiveMinutes() {
        assertThat(IntStream.range(0, 8).map(_ -> secondsHeld(replace("VramOverrun", 4, "a"))))
                .containsExactly(0, 10, 20, 40, 80, 160, 300, 300);
    }

    @Test
    void aPreemptionIsNotDelayedAndTenMinutesWithoutAnOverrunEndTheStreak() {
        secondsHeld(replace("VramOverrun", 4, "a"));
        secondsHeld(replace("VramOverrun", 4, "a"));
        assertThat(secondsHeld(replace("Preempted", 4, "a"))).isZero();

        rig.pass(601);
        assertThat(secondsHeld(replace("VramOverrun", 4, "a"))).isZero();
    }

    @Test
    void aNewRequestOrANewRevisionIsTriedAtOnce() {
        replace("VramOverrun", 4, "a");

        assertThat(secondsHeld(replace("VramOverrun", 5, "a"))).isZero();
        assertThat(secondsHeld(replace("VramOverrun", 4, "b"))).isZero();
        assertThat(secondsHeld(replace("VramOverrun", 4, "a"))).isEqualTo(40);
    }

    @Test
    void anotherReplicaIsNotDelayed() {
        replace("VramOverrun", 4, "a");
        String next = replace("VramOverrun", 4, "a");
        rig.gated("added", 4, "", metadata("a"), "");

        assertThat(secondsHeld("added")).isZero();
        assertThat(rig.whyWaiting(next).reason()).isEqualTo(WaitReason.OverrunBackOff);
    }

    @Test
    void eachOverrunLeavesOneEventEvenIfTheReplicaSetCannotBeRead() {
        replace("VramOverrun", 4, "a");
        rig.answer("GET .*/replicasets/owner", 403);

        assertThat(rig.events).containsOnlyOnce(OperatorEvent.VramOverrun);
    }

    /** Evicts a pod of 4Gi at revision a, and returns the name of its replacement. */
    private String replace(String cause, int gib, String revision) {
        String evicted = "pod-" + pods++;
        String next = "pod-" + pods++;
        String request = SAME_WORKLOAD
                + "berth.dev/displacement: '{\"id\":\"e\",\"cause\":\"%s\",\"detail\":\"\"}'".formatted(cause);
        rig.running(evicted, "node", 4, request, metadata("a"));
        rig.running(evicted, "node", 4, request, metadata("a") + ", " + rig.beingDeleted());
        rig.gated(next, gib, "", metadata(revision), "");
        return next;
    }

    private static String metadata(String revision) {
        return ownedBy("ReplicaSet") + ", labels: {controller-revision-hash: " + revision + "}";
    }

    private int secondsHeld(String pod) {
        int seconds = 0;
        for (rig.pass(1); rig.whyWaiting(pod).reason() == WaitReason.OverrunBackOff && seconds < 999; rig.pass(1)) {
            seconds++;
        }
        return seconds;
    }
}
