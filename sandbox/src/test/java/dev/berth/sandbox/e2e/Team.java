package dev.berth.sandbox.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.GpuNode;
import dev.berth.api.GpuWorkload;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.PodRequests;
import dev.berth.api.WorkloadState;
import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.process.CommandResult;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.io.ByteArrayInputStream;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.awaitility.core.ConditionTimeoutException;
import org.awaitility.core.ThrowingRunnable;

/** One test's share of a sandbox: a namespace, and nodes that carry its label. */
final class Team implements AutoCloseable {
    private static final AtomicInteger COUNT = new AtomicInteger();
    private static final PatchContext MERGE = PatchContext.of(PatchType.JSON_MERGE);

    private final Sandbox sandbox;
    private final KubernetesClient client;
    private final List<String> nodes;
    private final Runnable release;
    private final String name;
    private int markers;

    Team(Sandbox sandbox, List<String> nodes, Runnable release) {
        this("team-" + COUNT.incrementAndGet(), sandbox, nodes, release);
    }

    Team(String name, Sandbox sandbox, List<String> nodes, Runnable release) {
        this.name = name;
        this.sandbox = sandbox;
        this.client = sandbox.client();
        this.nodes = nodes;
        this.release = release;
        create("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}".formatted(name));
        nodes.forEach(
                node -> client.nodes().withName(node).patch(MERGE, json("metadata: {labels: {team: " + name + "}}")));
        eventually(() -> assertThat(client.serviceAccounts()
                        .inNamespace(name)
                        .withName("default")
                        .get())
                .isNotNull());
    }

    String name() {
        return name;
    }

    String node() {
        return nodes.getFirst();
    }

    List<String> nodes() {
        return nodes;
    }

    Sandbox sandbox() {
        return sandbox;
    }

    CommandResult kubectl(String... arguments) {
        return sandbox.kubectl(
                Stream.concat(Stream.of("-n", name), Stream.of(arguments)).toArray(String[]::new));
    }

    void create(String yaml) {
        client.load(new ByteArrayInputStream(("---\n" + yaml).getBytes(StandardCharsets.UTF_8)))
                .inNamespace(name)
                .create();
    }

    void submit(Work work) {
        if (work.hasState()) {
            create(
                    "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
                            .formatted(work.name()));
        }
        create(work.manifest(name));
    }

    /** Submits the work, and returns its pod's name once that has printed a step. */
    String start(Work work) {
        submit(work);
        return awaitStepping(work.name());
    }

    String awaitStepping(String app) {
        String pod = await(app, WorkloadState.Running).podName();
        eventually(() -> assertThat(logs(pod)).contains("step "));
        return pod;
    }

    /** Waits until a later pod of the work runs, and checks that it began where the given pod last saved. */
    void awaitResumed(String app, String earlierPod) {
        String pod = await(
                        app, status -> status.state() == WorkloadState.Running && !earlierPod.equals(status.podName()))
                .podName();
        eventually(() -> assertThat(printed(pod, "step")).isNotEmpty());
        assertThat(printed(earlierPod, "checkpoint"))
                .as("checkpoints of %s", earlierPod)
                .isNotEmpty();
        assertThat(printed(pod, "step"))
                .startsWith(printed(earlierPod, "checkpoint").getLast() + 1);
    }

    /** Waits until the pod has done this many more steps, of 100 ms each by default. */
    void awaitMoreSteps(String pod, int count) {
        int wanted = printed(pod, "step").size() + count;
        eventually(() ->
                assertThat(printed(pod, "step").size()).as("steps of %s", pod).isGreaterThanOrEqualTo(wanted));
    }

    /** Merges a YAML mapping into the spec of an object, such as {@code gw/render}. */
    void edit(String object, String spec) {
        kubectl("patch", object, "--type=merge", "-p", json("spec: {" + spec + "}"))
                .orThrow();
    }

    /** Calls the eviction API once. */
    CommandResult evict(String pod, String query) {
        return sandbox.kubectlWithInput(
                json("{apiVersion: policy/v1, kind: Eviction, metadata: {name: " + pod + "}}"),
                "create",
                "--raw=/api/v1/namespaces/%s/pods/%s/eviction%s".formatted(name, pod, query),
                "--filename=-");
    }

    /** Deletes the work, of whatever kind it is. */
    void delete(String app) {
        client.apps().deployments().inNamespace(name).withName(app).delete();
        client.batch().v1().jobs().inNamespace(name).withName(app).delete();
        client.resources(GpuWorkload.class).inNamespace(name).withName(app).delete();
        client.pods().inNamespace(name).withName(app).delete();
    }

    List<Pod> pods(String app) {
        return client.pods().inNamespace(name).withLabel("app", app).list().getItems();
    }

    Pod pod(String pod) {
        return client.pods().inNamespace(name).withName(pod).get();
    }

    PodRequests requests(String pod) {
        return PodRequests.read(pod(pod).getMetadata().getAnnotations());
    }

    JobCounts job(String job) {
        return JobCounts.of(
                client.batch().v1().jobs().inNamespace(name).withName(job).get().getStatus());
    }

    /** The status of the GpuWorkload of this name, or else of the mirror of the work's newest pod. */
    GpuWorkloadStatus status(String app) {
        return Optional.ofNullable(workload(app))
                .or(() -> pods(app).stream()
                        .max(Comparator.comparing((Pod pod) -> pod.getMetadata().getCreationTimestamp())
                                .thenComparing(pod ->
                                        !pod.getSpec().getSchedulingGates().isEmpty()))
                        .map(pod -> workload(pod.getMetadata().getName())))
                .map(GpuWorkload::getStatus)
                .orElse(GpuWorkloadStatus.NONE);
    }

    GpuWorkload workload(String workload) {
        return client.resources(GpuWorkload.class)
                .inNamespace(name)
                .withName(workload)
                .get();
    }

    GpuWorkloadStatus await(String app, WorkloadState state) {
        return await(app, status -> status.state() == state);
    }

    GpuWorkloadStatus await(String app, String reason) {
        return await(app, status -> reason.equals(status.reason()));
    }

    GpuWorkloadStatus await(String app, Predicate<GpuWorkloadStatus> wanted) {
        AtomicReference<GpuWorkloadStatus> seen = new AtomicReference<>();
        eventually(() -> assertThat(seen.updateAndGet(_ -> status(app))).as(app).matches(wanted));
        return seen.get();
    }

    GpuNode gpuNode() {
        return client.resources(GpuNode.class).withName(node()).get();
    }

    String logs(String pod) {
        return sandbox.logs(name, pod);
    }

    /** The numbers that the pod printed after a word, such as {@code step} or {@code checkpoint}. */
    List<Integer> printed(String pod, String word) {
        return logs(pod)
                .lines()
                .filter(line -> line.matches(word + " \\d+"))
                .map(line -> Integer.valueOf(line.substring(word.length() + 1)))
                .toList();
    }

    /** Berth stores an event some time after what it tells of. */
    void awaitEvent(String object, String reason, String... words) {
        String start = object + " " + reason + ": ";
        eventually(() -> assertThat(events())
                .as("%s%s", start, List.of(words))
                .anyMatch(event -> event.startsWith(start) && Stream.of(words).allMatch(event::contains)));
    }

    /** Each event of the namespace, as {@code object Reason: message}. */
    List<String> events() {
        return client.v1().events().inNamespace(name).list().getItems().stream()
                .map(event -> event.getInvolvedObject().getName() + " " + event.getReason() + ": " + event.getMessage())
                .toList();
    }

    long failedAllocations() {
        return sandbox.smi().stream()
                .filter(gpu -> nodes.contains(gpu.node()))
                .mapToLong(gpu -> gpu.failedAllocations())
                .sum();
    }

    void eventually(ThrowingRunnable assertion) {
        try {
            patiently().ignoreExceptionsInstanceOf(SandboxException.class).untilAsserted(assertion);
        } catch (ConditionTimeoutException e) {
            throw new AssertionError(
                    e.getMessage() + "\n"
                            + kubectl("get", "gw,pods", "-o", "wide").output() + String.join("\n", events()),
                    e);
        }
    }

    /** Checks that something still holds once the operator has scheduled, and reported on, a workload that came later. */
    void afterScheduling(Runnable assertion) {
        String marker = "marker-" + markers++;
        submit(Work.of(marker, "1000Gi", 0));
        await(marker, "NoCardFits");
        delete(marker);
        eventually(() -> assertThat(pods(marker)).isEmpty());
        assertion.run();
    }

    /** Ends the team's work, and checks that no grant is left and that no allocation failed. */
    @Override
    public void close() {
        try {
            client.apps().deployments().inNamespace(name).delete();
            client.apps().statefulSets().inNamespace(name).delete();
            client.batch().v1().jobs().inNamespace(name).delete();
            client.resources(GpuWorkload.class).inNamespace(name).delete();
            eventually(() -> {
                client.pods().inNamespace(name).withGracePeriod(0).delete();
                for (String node : nodes) {
                    GpuNode gpuNode =
                            client.resources(GpuNode.class).withName(node).get();
                    assertThat(gpuNode.getSpec().grants()).isEmpty();
                    assertThat(gpuNode.getStatus().grants()).isEmpty();
                }
            });
            assertThat(failedAllocations()).as("failed allocations").isZero();
        } finally {
            release.run();
        }
    }

    private String json(String yaml) {
        return client.getKubernetesSerialization()
                .unmarshal("---\n" + yaml, ObjectNode.class)
                .toString();
    }

    private static ConditionFactory patiently() {
        return Awaitility.await()
                .pollInSameThread()
                .dontCatchUncaughtExceptions()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(200))
                .atMost(Duration.ofSeconds(90));
    }
}
