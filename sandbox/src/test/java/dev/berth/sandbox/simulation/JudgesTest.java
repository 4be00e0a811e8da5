package dev.berth.sandbox.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.DisruptionCause;
import dev.berth.api.EvictionRequest;
import dev.berth.api.GpuAssignment;
import dev.berth.api.GpuShare;
import dev.berth.api.Names;
import dev.berth.api.PodAnnotation;
import dev.berth.api.PodRequests;
import dev.berth.sandbox.simulation.Violation.Rule;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** Makes the mistakes that a faulty operator would make, beside the real one, and expects the judges to see each. */
class JudgesTest {
    private static final int SEEDS = 20;

    @Test
    void ungatingWithoutAGrantOverbooks() {
        assertFound(Rule.Overbooked, Kind.Pod, ApiObject::gated, JudgesTest::ungate);
    }

    @Test
    void succeedingEarlyIsAFalseCompletion() {
        assertFound(Rule.FalseCompletion, Kind.GpuWorkload, inState("Running"), setState("Succeeded"));
    }

    @Test
    void failingAPreemptedWorkloadIsAFalseFailure() {
        assertFound(Rule.FalseFailure, Kind.GpuWorkload, inState("Checkpointing"), setState("Failed"));
    }

    @Test
    void forgettingASuccessRunsFinishedWorkAgain() {
        assertFound(Rule.FinishedWorkRunAgain, Kind.GpuWorkload, inState("Succeeded"), JudgesTest::startAnotherPod);
    }

    @Test
    void aSecondPodIsASecondCopy() {
        assertFound(Rule.TwoCopies, Kind.GpuWorkload, inState("Running"), JudgesTest::startAnotherPod);
    }

    @Test
    void preemptingEveryRunningPodEvictsForNobody() {
        assertFound(Rule.EvictedForNobody, Kind.Pod, pod -> pod.hasCondition("Ready"), (world, pod) -> {
            String request = new PodRequests(
                            Optional.empty(),
                            Optional.of(new EvictionRequest("x", DisruptionCause.Preempted, "", 0, false)))
                    .annotations()
                    .get(PodAnnotation.DISPLACEMENT.key());
            world.store.update(
                    World.OPERATOR,
                    pod,
                    json -> json.withObject("/metadata/annotations").put(PodAnnotation.DISPLACEMENT.key(), request));
        });
    }

    @Test
    void deletingAPodThatItsJobStillTracksMiscountsTheJob() {
        assertFound(
                Rule.JobMiscounted,
                Kind.Pod,
                pod -> pod.hasJobFinalizer() && pod.hasCondition("Ready"),
                (world, pod) -> world.store.delete(World.OPERATOR, pod));
    }

    @Test
    void aPodThatStaysGatedIsDelayedThenStarvedAndNeverSettles() {
        for (Rule rule : List.of(Rule.Delayed, Rule.Starved, Rule.NeverSettled)) {
            assertFound(
                    rule,
                    Kind.Pod,
                    pod -> pod.name().startsWith("small"),
                    (world, pod) -> world.store.update(
                            World.OPERATOR,
                            pod,
                            json -> json.withArray("/spec/schedulingGates")
                                    .addObject()
                                    .put("name", "forgotten")));
        }
    }

    private static void assertFound(
            Rule rule, Kind kind, Predicate<ApiObject> when, BiConsumer<World, ApiObject> mistake) {
        assertThat(LongStream.rangeClosed(1, SEEDS)
                        .anyMatch(seed -> sabotage(seed, rule, kind, when, mistake).violations.stream()
                                .anyMatch(found -> found.rule() == rule)))
                .as("%s is found in one of %d seeds", rule, SEEDS)
                .isTrue();
    }

    /** Makes the mistake once for each of the first few objects that pass the test. */
    private static World sabotage(
            long seed, Rule rule, Kind kind, Predicate<ApiObject> when, BiConsumer<World, ApiObject> mistake) {
        Simulation simulation = new Simulation(seed);
        simulation.stopAt(rule);
        World world = simulation.world();
        Set<String> done = new HashSet<>();
        world.store.listen(change -> {
            ApiObject object = change.after();
            if (object.kind() == kind && done.size() < 8 && when.test(object) && done.add(object.uid())) {
                world.time.after(0, () -> mistake.accept(world, object));
            }
        });
        return simulation.run();
    }

    private static Predicate<ApiObject> inState(String state) {
        return workload -> workload.label(Names.MIRROR_LABEL).isEmpty()
                && workload.status().path("state").asText().equals(state);
    }

    private static BiConsumer<World, ApiObject> setState(String state) {
        return (world, workload) -> world.store.update(
                World.OPERATOR,
                workload,
                json -> json.withObjectProperty("status").put("state", state));
    }

    private static void ungate(World world, ApiObject pod) {
        Machine machine = world.machines.getFirst();
        GpuAssignment pin =
                new GpuAssignment("x" + pod.uid(), machine.name, List.of(new GpuShare(machine.gpus.getFirst(), 1)));
        world.store.update(World.OPERATOR, pod, json -> {
            pin.annotations().forEach(json.withObject("/metadata/annotations")::put);
            json.withObjectProperty("spec").put("nodeName", machine.name).remove("schedulingGates");
        });
    }

    private static void startAnotherPod(World world, ApiObject workload) {
        ObjectNode pod = Kind.Pod.named(workload.namespace(), workload.name() + "-copy");
        Patches.merge(pod, workload.spec().path("template"));
        pod.withArray("/spec/schedulingGates").addObject().put("name", Names.SCHEDULING_GATE);
        ungate(world, world.store.create(World.OPERATOR, Kind.Pod, pod));
    }
}
