package dev.berth.sandbox.kubelet;

import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.Lifecycle;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Test;

class PodLifecycleTest {
    private final Map<String, FakeInstance> started = new HashMap<>();
    private Pod pod;
    private PodLifecycle life;

    private static final class FakeInstance implements ContainerRuntime.Instance {
        OptionalInt exitCode = OptionalInt.empty();
        int terms;
        final List<List<String>> commands = new ArrayList<>();
        boolean commandEnded;

        @Override
        public String id() {
            return "id";
        }

        @Override
        public OptionalInt exitCode() {
            return exitCode;
        }

        @Override
        public BooleanSupplier exec(List<String> command) {
            commands.add(command);
            return () -> commandEnded;
        }

        @Override
        public void terminate() {
            terms++;
        }

        @Override
        public void kill() {
            exitCode = OptionalInt.of(137);
        }
    }

    @Test
    void aFailedInitContainerFailsThePod() {
        given("Never", "[{name: init}]");
        exit("init", 1);

        assertThat(at(1).getPhase()).isEqualTo("Failed");
        assertThat(started).containsOnlyKeys("init");
    }

    @Test
    void aSidecarIsStoppedAfterTheMainContainerAndDoesNotDecideThePhase() {
        given("Never", "[{name: side, restartPolicy: Always}]");
        exit("main", 0);
        assertThat(at(1).getPhase()).isEqualTo("Running");
        assertThat(started.get("side").terms).isOne();

        exit("side", 143);
        assertThat(at(2).getPhase()).isEqualTo("Succeeded");
    }

    @Test
    void aRestartWaitsAndThePodIsNotReadyMeanwhile() {
        given("Always", "[]");
        exit("main", 0);
        assertThat(at(5).getConditions())
                .anyMatch(
                        one -> one.getType().equals("Ready") && one.getStatus().equals("False"));
        assertThat(life.nextDeadline()).contains(Instant.ofEpochSecond(6));

        PodStatus status = at(6);
        assertThat(status.getContainerStatuses().getFirst().getRestartCount()).isOne();
        assertThat(status.getConditions()).allMatch(one -> one.getStatus().equals("True"));
    }

    @Test
    void aDeletionSendsOneTermAndKillsAtTheEarliestDeadline() {
        given("Always", "[]");
        delete(100);
        at(10);
        delete(5);
        at(20);
        assertThat(at(24).getPhase()).isEqualTo("Running");
        assertThat(life.nextDeadline()).contains(Instant.ofEpochSecond(25));

        at(25);
        assertThat(at(25).getPhase()).isEqualTo("Failed");
        assertThat(started.get("main").terms).isOne();
    }

    @Test
    void anAbandonedPodHasTwoSecondsAfterItsTerm() {
        given("Always", "[]");
        life.abandon(Instant.ofEpochSecond(10));
        life.abandon(Instant.ofEpochSecond(11));
        assertThat(started.get("main").terms).isOne();
        assertThat(started.get("main").exitCode).isEmpty();

        life.abandon(Instant.ofEpochSecond(12));
        assertThat(started.get("main").exitCode).hasValue(137);
    }

    @Test
    void anExecHookRunsOnceBeforeTheTermAndInsideTheGrace() {
        deleteWithHook("{exec: {command: [wait]}}", 30);
        at(20);
        assertThat(started.get("main").terms).isZero();

        started.get("main").commandEnded = true;
        at(21);
        assertThat(started.get("main").commands).containsExactly(List.of("wait"));
        assertThat(started.get("main").terms).isOne();
        assertThat(life.nextDeadline()).contains(Instant.ofEpochSecond(40));
    }

    @Test
    void aSleepHookDelaysTheTerm() {
        deleteWithHook("{sleep: {seconds: 5}}", 30);
        at(14);
        assertThat(started.get("main").terms).isZero();
        assertThat(life.nextDeadline()).contains(Instant.ofEpochSecond(15));

        at(15);
        assertThat(started.get("main").terms).isOne();
    }

    @Test
    void aShortenedGraceCutsTheHookShortAndLeavesTwoSecondsAfterTheTerm() {
        deleteWithHook("{exec: {command: [wait]}}", 100);
        delete(5);
        at(20);
        at(25);
        assertThat(started.get("main").terms).isOne();
        assertThat(started.get("main").exitCode).isEmpty();
        assertThat(life.nextDeadline()).contains(Instant.ofEpochSecond(27));

        at(27);
        assertThat(started.get("main").exitCode).hasValue(137);
    }

    @Test
    void withNoGraceNoHookRuns() {
        deleteWithHook("{exec: {command: [wait]}}", 0);

        assertThat(started.get("main").commands).isEmpty();
        assertThat(started.get("main").exitCode).hasValue(137);
    }

    /** The deletion is seen in second 10. */
    private void deleteWithHook(String hook, long graceSeconds) {
        given("Always", "[]");
        pod.getSpec()
                .getContainers()
                .getFirst()
                .setLifecycle(new KubernetesSerialization().unmarshal("preStop: " + hook, Lifecycle.class));
        delete(graceSeconds);
        at(10);
    }

    private void given(String restartPolicy, String initContainers) {
        pod = new KubernetesSerialization().unmarshal("""
                metadata: {name: p}
                spec: {restartPolicy: %s, terminationGracePeriodSeconds: 30, initContainers: %s, containers: [{name: main}]}
                """.formatted(restartPolicy, initContainers), Pod.class);
        life = new PodLifecycle(
                pod,
                (_, container) -> started.compute(container.getName(), (_, _) -> new FakeInstance()),
                Instant.EPOCH);
        at(0);
    }

    private void exit(String container, int code) {
        started.get(container).exitCode = OptionalInt.of(code);
    }

    private void delete(long graceSeconds) {
        pod.getMetadata().setDeletionTimestamp("2026-01-01T00:00:00Z");
        pod.getMetadata().setDeletionGracePeriodSeconds(graceSeconds);
    }

    private PodStatus at(long second) {
        life.advance(pod, Instant.ofEpochSecond(second));
        return life.status(Instant.ofEpochSecond(second));
    }
}
