package dev.berth.cli.queue;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.cli.Samples;
import dev.berth.cli.model.Workload;
import dev.berth.request.RequestKey;
import dev.berth.request.RequestParser;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class QueueTest {
    @Test
    void theOrderIsPriorityThenThePodsInheritedAgeWithTheRejectedLast() {
        List<Waiting> queue = Waiting.inOrder(
                List.of(
                        Samples.workload("huge", "Rejected", 99, ""),
                        Samples.workload("a", "Queued", 1, ""),
                        Samples.workload("victim", "Queued", 1, ""),
                        Samples.workload("low", "Queued", Integer.MIN_VALUE, ""),
                        Samples.workload("urgent", "Queued", 5, ""),
                        Samples.workload("busy", "Running", 9, "")),
                Map.of("pod-victim", Instant.EPOCH),
                true);
        assertThat(queue)
                .extracting(each -> each.place() + " " + each.name())
                .containsExactly("1 urgent", "2 victim", "3 a", "4 low", "null huge");
    }

    @Test
    void whyGivesThePlaceThePreemptorAndTheNearestCards() {
        Workload victim = Samples.workload(
                "victim",
                "Queued",
                1,
                "'preemptions': 1, 'message': 'By x. No room.', 'displaced': {'cause': 'Preempted', 'detail': 'By x.'}");
        List<Waiting> queue =
                Waiting.inOrder(List.of(victim, Samples.workload("urgent", "Queued", 5, "")), Map.of(), true);
        List<NearCard> cards = NearCard.nearest(
                victim.request().orElseThrow(),
                List.of(Samples.machine("", "'available': false, 'reason': 'cordoned'")),
                Workload.byPodUid(List.of(Samples.workload("render", "Running", 1, ""))));
        assertThat(Samples.plain(Why.of(victim, Why.Place.find(victim, queue, true), cards)
                        .lines()))
                .isEqualTo("""
                Workload:        ns/victim (10Gi, priority 1)
                State:           Queued (R)
                Why:             No room.
                Queue:           place 2 of 2 in the cluster, behind ns/urgent
                Stepped aside:   By x. 1 preemption so far.
                Nearest cards:
                  GPU 0 of n (T4) has 6Gi free, 4Gi too little
                    ns/render   10Gi   priority 1, too high to preempt
                  GPU 1 of n (A100) is unavailable: cordoned
                """);
    }

    @Test
    void theStatusStillNamesThePreemptorOnceItRunsAgain() {
        Workload running = Samples.workload("w", "Running", 1, "'preemptions': 2, 'lastPreemption': 'By x.'");

        assertThat(Why.of(running, Optional.empty(), List.of()).displacedBy()).isEqualTo("By x.");
    }

    @Test
    void aUserOfOneNamespaceGetsItsPlacesInTheWholeCluster() {
        Workload second = Samples.workload("second", "Queued", 1, "'queuePosition': 40");
        List<Waiting> queue = Waiting.inOrder(
                List.of(
                        second,
                        Samples.workload("first", "Queued", 5, "'queuePosition': 7"),
                        Samples.workload("new", "Queued", 3, "")),
                Map.of(),
                false);

        assertThat(queue).extracting(Waiting::place).containsExactly(7, null, 40);
        assertThat(Why.Place.find(second, queue, false))
                .contains(new Why.Place(40, null, "cluster", List.of("ns/first")));
    }

    @Test
    void aStateFromANewerReleaseIsShownAsUnknownAndTakesNoPlace() {
        Workload newer = Samples.workload("newer", "Hibernating", 9, "'displaced': {'cause': 'Novel', 'detail': 'D.'}");

        assertThat(Waiting.inOrder(List.of(newer, Samples.workload("a", "Queued", 1, "")), Map.of(), true))
                .extracting(each -> each.place() + " " + each.name())
                .containsExactly("1 a");
        assertThat(Samples.plain(Why.of(newer, Optional.empty(), List.of()).lines()))
                .contains("Unknown (R)", "M.", "D.");
    }

    @Test
    void aWorkloadThatCouldNotBeUngatedKeepsItsPlaceAndShowsItsReason() {
        Workload stuck =
                Samples.workload("stuck", "Queued", 1, "'reason': 'UngateFailed', 'message': 'Patch refused.'");
        List<Waiting> queue = Waiting.inOrder(List.of(stuck), Map.of(), true);

        assertThat(Samples.plain(Waiting.table(queue, Instant.parse("2026-01-01T00:01:00Z"))))
                .containsPattern("1 +ns +stuck .* UngateFailed");
        assertThat(Samples.plain(Why.of(stuck, Why.Place.find(stuck, queue, true), List.of())
                        .lines()))
                .contains("Queued (UngateFailed)", "Patch refused.", "place 1 of 1");
    }

    @Test
    void eachKindOfObstacleIsNamed() {
        assertThat(obstacles(Map.of(RequestKey.VRAM, "20Gi"))).containsExactly("1 None", "0 TooSmall");
        assertThat(obstacles(Map.of(RequestKey.VRAM, "1Gi", RequestKey.GPU_MODELS, "T4")))
                .containsExactly("0 None", "1 OtherModel");
        assertThat(obstacles(Map.of(RequestKey.VRAM, "1Gi", RequestKey.SHARING, "Exclusive")))
                .containsExactly("1 None", "0 Occupied");
    }

    private static Stream<String> obstacles(Map<RequestKey, String> request) {
        return NearCard.nearest(
                        RequestParser.parse(request, RequestKey::field), List.of(Samples.machine("", "")), Map.of())
                .stream()
                .map(card -> card.index() + " " + card.obstacle());
    }
}
