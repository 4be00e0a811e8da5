package dev.berth.sandbox.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.NodeRecord;
import dev.berth.operator.cache.PodReader;
import dev.berth.operator.placement.filter.AssignedPod;
import dev.berth.operator.placement.filter.NodeFacts;
import dev.berth.operator.placement.filter.NodeFilter;
import dev.berth.operator.placement.filter.NodeOccupancy;
import dev.berth.operator.placement.filter.NodeScorer;
import dev.berth.operator.placement.filter.PodNeeds;
import dev.berth.request.RequestKey;
import dev.berth.sandbox.home.SandboxDir;
import dev.berth.sandbox.home.SandboxSpec;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.NamespaceBuilder;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/**
 * Compares Berth's filters, preference scores and forecast of victims with the real kube-scheduler. Random pods arrive
 * one by one in a random cluster, and those that it binds stay. {@code SEEDS=1-100} in the environment runs more clusters.
 */
@Execution(ExecutionMode.CONCURRENT)
class KubeSchedulerIT {
    private static final int PODS = 60;
    private static final Predicate<String> NOBODY = _ -> false;
    private static final SandboxDir DIR = new SandboxDir(Path.of(
            "target/sandboxes", "scheduler-" + UUID.randomUUID().toString().substring(0, 8)));

    private static KubernetesClient client;

    private final Map<String, Integer> compared = new TreeMap<>();

    @BeforeAll
    static void startApiServer() throws IOException {
        DIR.claim().close();
        DIR.reset(new SandboxSpec(1, 1, List.of("t4"), SandboxSpec.Agents.NONE));
        Runtime.getRuntime().addShutdownHook(new Thread(() -> Lifecycle.down(DIR)));
        // No controller runs here, so nothing would create service accounts or remove finalizers.
        new ControlPlane(DIR, new Pki(DIR.secrets()), new Startup())
                .startApiServer(
                        List.of(
                                "--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection,Priority,RuntimeClass"));
        client = Kubeconfig.connect(DIR.kubeconfig());
        RandomCluster.NAMESPACES.forEach(name -> client.resource(new NamespaceBuilder()
                        .withNewMetadata()
                        .withName(name)
                        .endMetadata()
                        .build())
                .create());
    }

    @AfterAll
    static void stop() {
        Lifecycle.down(DIR);
        Optional.ofNullable(client).ifPresent(KubernetesClient::close);
    }

    @Test
    void berthAgreesWithKubeSchedulerOnRandomClusters() throws IOException {
        String[] range = System.getenv().getOrDefault("SEEDS", "1-3").split("-");
        for (long seed : LongStream.rangeClosed(Long.parseLong(range[0]), Long.parseLong(range[range.length - 1]))
                .toArray()) {
            new Comparison(seed).run();
        }
        System.out.println("Pods compared with kube-scheduler: " + compared);
        assertThat(compared).containsKeys("filters", "scores", "victims");
    }

    /** One cluster, as the API server and Berth each know it. */
    private final class Comparison {
        private final long seed;
        private final RandomCluster random;
        private final ClusterCache cache = new ClusterCache();
        private final NodeOccupancy occupancy = new NodeOccupancy(name -> Map.of("kubernetes.io/metadata.name", name));
        private final List<HasMetadata> created = new ArrayList<>();
        private List<NodeFacts> nodes = List.of();

        Comparison(long seed) {
            this.seed = seed;
            this.random = new RandomCluster(seed);
        }

        void run() throws IOException {
            random.objects().forEach(this::create);
            nodes = cache.nodes().records().stream().map(NodeRecord::facts).toList();
            nodes.forEach(node -> occupancy.putNode(node.name(), Optional.of(node)));
            // A new scheduler has read all these objects before it takes its first pod.
            try (ObservedScheduler scheduler = new ObservedScheduler(DIR)) {
                for (int index = 0; index < PODS; index++) {
                    compare(random.pod("pod-" + index), scheduler);
                }
            }
            created.forEach(object -> client.resource(object).withGracePeriod(0).delete());
        }

        private void create(String manifest) {
            HasMetadata wanted = client.getKubernetesSerialization().unmarshal(manifest);
            HasMetadata stored = client.resource(wanted).create();
            if (wanted instanceof PersistentVolume volume) {
                stored = client.resource(((PersistentVolume) stored)
                                .edit()
                                .withStatus(volume.getStatus())
                                .build())
                        .updateStatus();
            }
            cache.put(stored);
            created.add(stored);
        }

        private void compare(String manifest, ObservedScheduler scheduler) {
            Pod wanted = client.getKubernetesSerialization().unmarshal(manifest, Pod.class);
            // Binding such a pod would need the volume controller.
            if (manifest.contains("claimName: unbound")) {
                wanted.getMetadata().getLabels().put(ObservedScheduler.DO_NOT_BIND, "");
            }
            Pod pod = client.resource(wanted).create();
            String name = pod.getMetadata().getName();
            String context = "seed %d, %s%s".formatted(seed, name, manifest);
            Pod decided = Awaitility.await()
                    .pollInSameThread()
                    .pollDelay(Duration.ZERO)
                    .pollInterval(Duration.ofMillis(5))
                    .atMost(Duration.ofSeconds(90))
                    .until(
                            () -> client.resource(pod).get(),
                            each -> !each.getStatus().getConditions().isEmpty());
            PodNeeds needs = needsOf(pod);
            NodeFilter filter = new NodeFilter(needs, occupancy);
            Predicate<NodeFacts> fits = node -> filter.mismatch(node).isEmpty()
                    && filter.conflict(node, NOBODY).isEmpty();

            assertThat(nodes.stream().filter(fits).map(NodeFacts::name))
                    .as(
                            "the feasible nodes for %s%n%s",
                            context,
                            decided.getStatus().getConditions().getFirst().getMessage())
                    .containsExactlyInAnyOrderElementsOf(scheduler.feasibleNodes(name));
            compared.merge("filters", 1, Integer::sum);

            if (decided.getSpec().getNodeName() != null) {
                compareScores(needs, fits, decided.getSpec().getNodeName(), context);
                start(decided);
                return;
            }
            // Berth pins a pod before anybody is preempted for it, and the pin hides its spread from kube-scheduler.
            if (scheduler.feasibleNodes(name).isEmpty()
                    && needs.constraints().spread().isEmpty()) {
                compareVictims(filter, scheduler.victims(name), context);
            }
            client.resource(pod).withGracePeriod(0).delete();
        }

        private void compareScores(PodNeeds needs, Predicate<NodeFacts> fits, String chosen, String context) {
            ToLongFunction<NodeFacts> score = new NodeScorer(needs, occupancy, NOBODY).among(nodes, fits);
            Map<String, Long> scores =
                    nodes.stream().filter(fits).collect(Collectors.toMap(NodeFacts::name, score::applyAsLong));
            assertThat(scores.values())
                    .as("the scores %s, of which kube-scheduler chose %s, for %s", scores, chosen, context)
                    .allMatch(each -> each <= scores.get(chosen));
            if (Set.copyOf(scores.values()).size() > 1) {
                compared.merge("scores", 1, Integer::sum);
            }
        }

        private void compareVictims(NodeFilter filter, Map<String, Set<String>> expected, String context) {
            Map<String, Set<String>> foreseen = new TreeMap<>();
            nodes.stream()
                    .filter(node -> filter.mismatch(node).isEmpty())
                    .forEach(node -> filter.victims(node, NOBODY, NOBODY)
                            .ifPresent(pods -> foreseen.put(
                                    node.name(),
                                    pods.stream().map(AssignedPod::id).collect(Collectors.toSet()))));
            assertThat(foreseen).as("the victims for %s", context).isEqualTo(expected);
            if (!expected.isEmpty()) {
                compared.merge("victims", 1, Integer::sum);
            }
        }

        /** Does the kubelet's part. No two pods start in the same second, and the order differs from that of arrival. */
        private void start(Pod bound) {
            PodStatus status = client.getKubernetesSerialization()
                    .unmarshal("---\n{" + random.resizeStatus() + "}", PodStatus.class);
            status.setStartTime(Instant.EPOCH
                    .plusSeconds(created.size() + (random.chance(50) ? 1000 : 0))
                    .toString());
            status.setQosClass(bound.getStatus().getQosClass());
            Pod started =
                    client.resource(bound.edit().withStatus(status).build()).updateStatus();
            boolean terminating = random.chance(10);
            if (terminating) {
                client.resource(started).delete();
            }
            created.add(started);
            occupancy.add(new AssignedPod(
                    started.getMetadata().getUid(),
                    started.getSpec().getNodeName(),
                    PodReader.read(started).info(),
                    terminating));
        }

        /** Reads the pod as if it had asked for a GPU. */
        private PodNeeds needsOf(Pod pod) {
            GpuPod gated = PodReader.read(pod.edit()
                            .editMetadata()
                            .addToAnnotations(RequestKey.VRAM.annotation(), "1Gi")
                            .endMetadata()
                            .editSpec()
                            .addNewSchedulingGate(Names.SCHEDULING_GATE)
                            .endSpec()
                            .build())
                    .asGpuPod()
                    .orElseThrow();
            return cache.storage().needs(gated.info(), gated.scheduling().constraints());
        }
    }
}
