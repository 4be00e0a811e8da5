package dev.berth.cli.queue;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.cli.Samples;
import dev.berth.cli.model.GpuQueueView;
import dev.berth.cli.model.WorkloadView;
import dev.berth.cli.text.Json;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class QueueTest {
    @Test
    void theOrderAndTheAgesAreThoseThatTheOperatorPublished() {
        List<QueueEntry> queue = QueueEntry.inOrder(List.of(
                Samples.workload("huge", "Rejected", 99, ""),
                Samples.workload("new", "Queued", 7, ""),
                Samples.workload("a", "Queued", 5, "'queuePosition': 2"),
                Samples.workload("victim", "Queued", 1, "'queuePosition': 1, 'queuedAt': '2025-06-01T00:00:00Z'"),
                Samples.workload("busy", "Running", 9, "")));

        assertThat(queue)
                .extracting(each -> each.place() + " " + each.name())
                .containsExactly("1 victim", "2 a", "null new", "null huge");
        assertThat(queue.getFirst().queuedAt()).isEqualTo("2025-06-01T00:00:00Z");
    }

    @Test
    void whyGivesThePlaceThePreemptorAndTheNearestGpu() {
        WorkloadView victim = Samples.workload("victim", "Queued", 1, """
                'preemptions': 1, 'message': 'By x. No room.', 'displaced': {'cause': 'Preempted', 'detail': 'By x.'},
                'queuePosition': 2, 'nearestGpu': {'node': 'n', 'index': 0, 'model': 'T4', 'neededMiB': 10240, 'freeMiB': 6144}""");
        List<QueueEntry> queue =
                QueueEntry.inOrder(List.of(victim, Samples.workload("urgent", "Queued", 5, "'queuePosition': 1")));
        NearestGpuReport nearest = NearestGpuReport.of(
                requireNonNull(victim.status().nearestGpu()),
                Optional.of(Samples.node("", "")),
                WorkloadView.byPodUid(List.of(Samples.workload("render", "Running", 1, ""))));

        assertThat(Samples.plain(Explanation.of(
                                victim,
                                Explanation.Place.find(victim, queue, true, false),
                                Optional.of(nearest),
                                List.of())
                        .lines()))
                .isEqualTo("""
                Workload:      ns/victim (10Gi, priority 1)
                State:         Queued (R)
                Why:           By x. No room.
                Queue:         place 2 of 2 in the cluster, behind ns/urgent
                Preemptions:   1 so far.
                Nearest GPU:
                  GPU 0 of n (T4) has 6Gi free, 4Gi too little
                    ns/render   10Gi   priority 1
                """);
    }

    @Test
    void theStatusStillNamesThePreemptorOnceItRunsAgain() {
        WorkloadView running = Samples.workload("w", "Running", 1, "'preemptions': 2, 'lastPreemption': 'By x.'");

        assertThat(Explanation.of(running, Optional.empty(), Optional.empty(), List.of())
                        .displacedBy())
                .isEqualTo("By x.");
    }

    @Test
    void aUserOfOneNamespaceGetsItsPlacesInTheWholeCluster() {
        WorkloadView second = Samples.workload("second", "Queued", 1, "'queuePosition': 40");
        List<QueueEntry> queue = QueueEntry.inOrder(List.of(
                second,
                Samples.workload("first", "Queued", 5, "'queuePosition': 7"),
                Samples.workload("new", "Queued", 3, "")));

        assertThat(queue).extracting(QueueEntry::place).containsExactly(7, 40, null);
        assertThat(Explanation.Place.find(second, queue, false, false))
                .contains(new Explanation.Place(40, null, "cluster", null, List.of("ns/first")));
    }

    @Test
    void aStateFromANewerReleaseIsShownAsUnknownAndTakesNoPlace() {
        WorkloadView newer =
                Samples.workload("newer", "Hibernating", 9, "'displaced': {'cause': 'Novel', 'detail': 'D.'}");

        assertThat(QueueEntry.inOrder(List.of(newer, Samples.workload("a", "Queued", 1, "'queuePosition': 1"))))
                .extracting(each -> each.place() + " " + each.name())
                .containsExactly("1 a");
        assertThat(Samples.plain(Explanation.of(newer, Optional.empty(), Optional.empty(), List.of())
                        .lines()))
                .contains("Unknown (R)", "M.", "D.");
    }

    @Test
    void aWorkloadThatCouldNotBeUngatedKeepsItsPlaceAndShowsItsReason() {
        WorkloadView stuck = Samples.workload(
                "stuck", "Queued", 1, "'reason': 'UngateFailed', 'message': 'Patch refused.', 'queuePosition': 1");
        List<QueueEntry> queue = QueueEntry.inOrder(List.of(stuck));

        assertThat(Samples.plain(QueueEntry.table(queue, Instant.parse("2026-01-01T00:01:00Z"))))
                .containsPattern("1 +ns +stuck .* UngateFailed");
        assertThat(Samples.plain(Explanation.of(
                                stuck, Explanation.Place.find(stuck, queue, true, false), Optional.empty(), List.of())
                        .lines()))
                .contains("Queued (UngateFailed)", "Patch refused.", "place 1 of 1");
    }

    @Test
    void placesCountWithinAGpuQueueAndWhyGivesItsShareAndItsParents() {
        WorkloadView second = Samples.workload("second", "Queued", 1, "'queue': 'vision', 'queuePosition': 2");
        WorkloadView loose = Samples.workload("loose", "Queued", 1, "'queuePosition': 1");
        List<QueueEntry> queue = QueueEntry.inOrder(List.of(
                loose,
                second,
                Samples.workload("first", "Queued", 1, "'queue': 'vision', 'queuePosition': 1"),
                Samples.workload("other", "Queued", 1, "'queue': 'speech', 'queuePosition': 3")));

        assertThat(queue).extracting(QueueEntry::name).containsExactly("other", "first", "second", "loose");
        assertThat(Explanation.Place.find(loose, queue, true, true))
                .contains(new Explanation.Place(1, 1, "queue", null, List.of()));
        assertThat(Samples.plain(Explanation.of(
                                second,
                                Explanation.Place.find(second, queue, true, true),
                                Optional.empty(),
                                QueueShare.above("ns", Optional.of("vision"), gpuQueues()))
                        .lines()))
                .endsWith("""
                        Queue:      place 2 of 2 in the GpuQueue vision, behind ns/first
                        Share:      vision uses 2.67 GPUs; its fair share is 2, its guarantee 0.5.
                                    research uses 10 GPUs; its fair share is 10, its limit 10.
                        """);
    }

    @Test
    void aNamespaceWithNoWorkloadStillFindsItsShare() {
        assertThat(Samples.plain(QueueShare.table(QueueShare.above("ns", Optional.empty(), gpuQueues()))))
                .isEqualTo("""
                QUEUE      PARENT     USED   SHARE   GUARANTEE   LIMIT   WAITING
                vision     research   2.67   2       0.5         -       2
                research   -          10     10      -           10      5
                """);
        assertThat(QueueShare.above("elsewhere", Optional.empty(), gpuQueues())).isEmpty();
        assertThat(QueueShare.above("ns", Optional.of("cycle"), gpuQueues())).hasSize(1);
    }

    @Test
    void withNoGpuQueueTheOutputHasNoTraceOfThem() {
        WorkloadView waiter = Samples.workload("w", "Queued", 1, "'queuePosition': 1");
        List<QueueEntry> queue = QueueEntry.inOrder(List.of(waiter));
        JsonNode why = Json.tree(Explanation.of(
                waiter, Explanation.Place.find(waiter, queue, true, false), Optional.empty(), List.of()));

        assertThat(Samples.plain(QueueEntry.table(queue, Instant.EPOCH))).startsWith("PLACE ");
        assertThat(Json.tree(queue.getFirst()).has("queue")).isFalse();
        assertThat(why.has("shares")).isFalse();
        assertThat(why.path("queue")).isEqualTo(Samples.json("{'place': 1, 'of': 1, 'among': 'cluster', 'ahead': []}"));
    }

    private static List<GpuQueueView> gpuQueues() {
        return Stream.of(
                        "'research'}, 'spec': {'limit': 10}, 'status': {'usedGpus': 10, 'fairShareGpus': 10, 'waiting': 5}",
                        "'vision'}, 'spec': {'parent': 'research', 'guarantee': 0.5}, 'status': {'usedGpus': 2.666, 'fairShareGpus': 2, 'waiting': 2, 'namespaces': ['ns']}",
                        "'cycle'}, 'spec': {'parent': 'cycle'}")
                .map(text -> GpuQueueView.read(Samples.json("{'metadata': {'name': " + text + "}")))
                .toList();
    }

    @Test
    void aControllerIsNamedAsKubectlNamesIt() {
        assertThat(Stream.of("job/a", "Job.batch/a", "deploy/a", "deployments.apps/a", "sts/a", "pod/a", "a"))
                .map(typed -> PodController.meantBy(typed).stream()
                        .map(PodController::kind)
                        .collect(Collectors.joining(" ")))
                .containsExactly(
                        "job", "job", "deployment", "deployment", "statefulset", "", "job deployment statefulset");
        assertThat(PodController.selector(Samples.json("""
                {'matchLabels': {'app': 'a'}, 'matchExpressions': [
                  {'key': 'tier', 'operator': 'NotIn', 'values': ['x', 'y']}, {'key': 'old', 'operator': 'DoesNotExist'}]}"""))).isEqualTo("app=a,tier notin (x,y),!old");
    }

    @Test
    void ofAControllersPodsTheFirstInTheQueueComesFirstAndTheFinishedLast() {
        List<WorkloadView> workloads = List.of(
                Samples.workload("done", "Succeeded", 1, ""),
                Samples.workload("failed", "Failed", 1, ""),
                Samples.workload("busy", "Running", 1, ""),
                Samples.workload("later", "Queued", 1, "'queuePosition': 9"),
                Samples.workload("next", "Queued", 1, "'queuePosition': 4"),
                Samples.workload("unrelated", "Queued", 1, "'queuePosition': 1"));
        List<JsonNode> pods = Stream.of("done", "failed", "busy", "later", "next")
                .map(name -> Samples.json("{'metadata': {'uid': 'pod-" + name + "'}}"))
                .toList();

        assertThat(PodController.waitingFirst(pods, workloads))
                .extracting(WorkloadView::name)
                .containsExactly("next", "later", "busy", "failed", "done");
    }
}
