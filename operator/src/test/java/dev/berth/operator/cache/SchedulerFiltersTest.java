package dev.berth.operator.cache;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.operator.placement.filter.AssignedPod;
import dev.berth.operator.placement.filter.NodeFacts;
import dev.berth.operator.placement.filter.NodeFilter;
import dev.berth.operator.placement.filter.NodeOccupancy;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.storage.StorageClass;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** From manifests to the nodes that a pod can run on. Nodes a and b are in zone 1, and c in zone 2. */
class SchedulerFiltersTest {
    private static final String ZONE = "topology.kubernetes.io/zone";
    private static final String NEAR_DB = "requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: " + ZONE
            + ", labelSelector: {matchLabels: {app: db}}%s}]";

    private final Map<String, NodeFacts> nodes = new TreeMap<>();
    private final List<AssignedPod> residents = new ArrayList<>();
    private final StorageCache storage = new StorageCache();

    @BeforeEach
    void addNodes() {
        node("a", 1, "{}");
        node("b", 1, "{}");
        node("c", 2, "{}");
    }

    @Test
    void selectorsAndNodeAffinity() {
        String terms =
                "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: %s}}}";
        assertThat(allowed("nodeSelector: {" + ZONE + ": '2'}")).isEqualTo("c");
        assertThat(
                        allowed(
                                terms.formatted(
                                        "[{matchExpressions: [{key: " + ZONE
                                                + ", operator: Gt, values: ['1']}]}, {matchFields: [{key: metadata.name, operator: In, values: [a]}]}]")))
                .isEqualTo("ac");
        assertThat(allowed(terms.formatted("[{}]"))).isEmpty();
    }

    @Test
    void taintsAndCordons() {
        node("a", 1, "{unschedulable: true}");
        node("b", 1, "{taints: [{key: team, value: x, effect: NoSchedule}]}");
        node("c", 2, "{taints: [{key: team, effect: PreferNoSchedule}]}");
        assertThat(allowed("")).isEqualTo("c");
        assertThat(allowed("tolerations: [{key: team, value: y}]")).isEqualTo("c");
        assertThat(allowed("tolerations: [{key: team, value: x}]")).isEqualTo("bc");
        assertThat(allowed("tolerations: [{operator: Exists}]")).isEqualTo("abc");
    }

    @Test
    void numericTolerationsCompareTheTaintsValue() {
        node("a", 1, "{taints: [{key: sla, value: '950', effect: NoSchedule}]}");
        node("b", 1, "{taints: [{key: sla, value: '1000', effect: NoSchedule}]}");
        node("c", 2, "{taints: [{key: sla, value: high, effect: NoSchedule}]}");
        assertThat(allowed("tolerations: [{key: sla, operator: Gt, value: '950'}]"))
                .isEqualTo("b");
        assertThat(allowed("tolerations: [{key: sla, operator: Lt, value: '1000'}]"))
                .isEqualTo("a");
        assertThat(allowed("tolerations: [{key: sla, operator: Newer, value: high}]"))
                .isEmpty();
    }

    @Test
    void hugeRequestsDoNotWrapAround() {
        assertThat(allowed("containers: [" + "{resources: {requests: {cpu: 1E}}}, ".repeat(64) + "]"))
                .isEmpty();
    }

    @Test
    void resourcesCountSidecarsAndTheInitPeak() {
        String cpu = "resources: {requests: {cpu: %s}}";
        String pod = "initContainers: [{" + cpu.formatted(10) + "}, {restartPolicy: Always, " + cpu.formatted(4)
                + "}], containers: [{" + cpu.formatted(8) + "}]";
        resident("a", "web", "containers: [{" + cpu.formatted("4001m") + "}]");
        resident("b", "web", "containers: [{" + cpu.formatted(4) + "}]");
        assertThat(allowed(pod)).isEqualTo("bc");
        assertThat(allowed("containers: [{resources: {requests: {example.com/fpga: 1}}}]"))
                .isEmpty();
    }

    @Test
    void hostPorts() {
        resident("a", "web", "containers: [{ports: [{hostPort: 80}]}]");
        resident(
                "b",
                "web",
                "containers: [{ports: [{hostPort: 80, protocol: UDP}, {hostPort: 80, hostIP: 192.0.2.2}]}]");
        assertThat(allowed("containers: [{ports: [{hostPort: 80, hostIP: 192.0.2.1}]}]"))
                .isEqualTo("bc");
    }

    @Test
    void podAffinityAndAntiAffinity() {
        assertThat(allowed("affinity: {podAffinity: {" + NEAR_DB.formatted("") + "}}"))
                .isEmpty();
        assertThat(allowed("affinity: {podAffinity: {" + NEAR_DB.formatted("").replace("db", "new") + "}}"))
                .as("the first of its kind")
                .isEqualTo("abc");
        resident("a", "db", "");
        assertThat(allowed("affinity: {podAffinity: {" + NEAR_DB.formatted("") + "}}"))
                .isEqualTo("ab");
        assertThat(allowed("affinity: {podAntiAffinity: {" + NEAR_DB.formatted("") + "}}"))
                .isEqualTo("c");
        assertThat(allowed("affinity: {podAntiAffinity: {" + NEAR_DB.formatted(", namespaces: [other]") + "}}"))
                .isEqualTo("abc");
        assertThat(allowed("affinity: {podAntiAffinity: {" + NEAR_DB.formatted(", namespaceSelector: {}") + "}}"))
                .isEqualTo("c");
    }

    @Test
    void aResidentsAntiAffinityKeepsThePodAwayUntilItGoes() {
        resident(
                "c",
                "db",
                "affinity: {podAntiAffinity: {" + NEAR_DB.formatted("").replace("db", "new") + "}}");
        assertThat(allowed("")).isEqualTo("ab");
        assertThat(filter("").conflict(nodes.get("c"), "db"::equals)).isEmpty();
    }

    @Test
    void topologySpread() {
        String spread = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: " + ZONE
                + ", whenUnsatisfiable: %s, labelSelector: {matchLabels: {app: new}}}]";
        resident("a", "new", "");
        assertThat(allowed(spread.formatted("DoNotSchedule"))).isEqualTo("c");
        assertThat(allowed(spread.formatted("ScheduleAnyway"))).isEqualTo("abc");
    }

    @Test
    void volumeZones() {
        String pod = "volumes: [{persistentVolumeClaim: {claimName: data}}]";
        Consumer<String> claim = yaml -> store(storage.claims(), "ns", "data", read(yaml, PersistentVolumeClaim.class));
        Consumer<String> volume = yaml -> store(storage.volumes(), null, "v", read(yaml, PersistentVolume.class));
        assertThat(storage.obstacle(reader("new", pod).info())).contains("PersistentVolumeClaim data does not exist");

        claim.accept("{metadata: {}, spec: {storageClassName: late}}");
        assertThat(storage.obstacle(reader("new", pod).info())).contains("PersistentVolumeClaim data is not bound");
        store(
                storage.classes(),
                null,
                "late",
                read(
                        "{metadata: {}, provisioner: disks, volumeBindingMode: WaitForFirstConsumer, allowedTopologies: [{matchLabelExpressions: [{key: "
                                + ZONE + ", values: ['1']}]}]}",
                        StorageClass.class));
        assertThat(storage.obstacle(reader("new", pod).info())).isEmpty();
        assertThat(allowed(pod)).isEqualTo("ab");

        claim.accept(
                "{metadata: {annotations: {pv.kubernetes.io/bind-completed: 'yes'}}, spec: {volumeName: v, accessModes: [ReadWriteOncePod]}}");
        volume.accept("{metadata: {}, spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: "
                + ZONE + ", operator: In, values: ['2']}]}]}}}}");
        assertThat(allowed(pod)).isEqualTo("c");
        volume.accept("{metadata: {labels: {failure-domain.beta.kubernetes.io/zone: 1__3}}, spec: {}}");
        assertThat(allowed(pod)).isEqualTo("ab");
        resident("a", "web", pod);
        assertThat(allowed(pod)).isEmpty();
    }

    private String allowed(String spec) {
        NodeFilter filter = filter(spec);
        return nodes.values().stream()
                .filter(node -> filter.mismatch(node).isEmpty()
                        && filter.conflict(node, _ -> false).isEmpty())
                .map(NodeFacts::name)
                .collect(Collectors.joining());
    }

    private NodeFilter filter(String spec) {
        PlacementReader pod = reader("new", spec);
        NodeOccupancy occupancy = new NodeOccupancy(_ -> Map.of());
        nodes.forEach((name, facts) -> occupancy.putNode(name, Optional.of(facts)));
        residents.forEach(occupancy::add);
        return new NodeFilter(storage.needs(pod.info(), pod.constraints()), occupancy);
    }

    private void node(String name, int zone, String spec) {
        nodes.put(
                name,
                RecordReaders.node(read(
                                "{metadata: {name: %s, labels: {%s: '%d'}}, spec: %s, status: {allocatable: {cpu: 16, pods: 10}}}"
                                        .formatted(name, ZONE, zone, spec),
                                Node.class))
                        .facts());
    }

    private void resident(String node, String app, String spec) {
        residents.add(new AssignedPod(app, node, reader(app, spec).info(), false));
    }

    private static void store(ObjectCache<?, ?> cache, String namespace, String name, HasMetadata object) {
        object.setMetadata(object.getMetadata()
                .edit()
                .withNamespace(namespace)
                .withName(name)
                .withUid(name)
                .withResourceVersion("1")
                .build());
        cache.read(object).run();
    }

    private static PlacementReader reader(String app, String spec) {
        return new PlacementReader(
                read("{metadata: {namespace: ns, labels: {app: " + app + "}}, spec: {" + spec + "}}", Pod.class));
    }

    private static <T> T read(String yaml, Class<T> type) {
        return new KubernetesSerialization().unmarshal("---\n" + yaml, type);
    }
}
