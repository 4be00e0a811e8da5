package dev.berth.sandbox.cluster;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Writes the manifests of a small cluster from a seed. Few names are used, so that the rules often meet. */
final class RandomCluster {
    static final List<String> NAMESPACES = List.of("red", "blue");

    private static final int NODES = 7;
    private static final int VOLUMES = 10;
    private static final int CLAIMS = 8;
    private static final String HOST = "kubernetes.io/hostname";
    private static final String ZONE = "topology.kubernetes.io/zone";
    private static final String REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";
    private static final String PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution";

    private final Random random;

    RandomCluster(long seed) {
        random = new Random(seed);
    }

    /** The nodes and the storage. */
    List<String> objects() {
        List<String> objects = new ArrayList<>();
        for (int index = 0; index < NODES; index++) {
            objects.add(node("n" + index));
            objects.add(object(
                    "storage.k8s.io/v1",
                    "CSINode",
                    "name: n" + index,
                    "spec: {drivers: [{name: disks, nodeID: n, allocatable: {count: %d}}]}"
                            .formatted(random.nextInt(3))));
            objects.add(object(
                    "storage.k8s.io/v1",
                    "CSIStorageCapacity",
                    "namespace: red, name: n" + index,
                    join(
                            "storageClassName: limited, capacity: " + size(),
                            sometimes(30, () -> "maximumVolumeSize: " + size()),
                            sometimes(
                                    90,
                                    () -> "nodeTopology: {matchLabels: {%s: n%d}}"
                                            .formatted(HOST, random.nextInt(NODES))))));
        }
        objects.add(object("storage.k8s.io/v1", "CSIDriver", "name: lvm", "spec: {storageCapacity: true}"));
        objects.add(storageClass("local", "kubernetes.io/no-provisioner", ""));
        objects.add(storageClass("limited", "lvm", ""));
        objects.add(storageClass(
                "zonal",
                "disks",
                "allowedTopologies: [{matchLabelExpressions: [{key: %s, values: [z0, z1]}]}]".formatted(ZONE)));
        IntStream.range(0, VOLUMES).forEach(index -> objects.add(volume("free-" + index, "")));
        for (int index = 0; index < CLAIMS; index++) {
            objects.add(claim("name: unbound-" + index, sometimes(20, () -> "selector: {matchLabels: {disk: ssd}}")));
            objects.add(volume("bound-" + index, "claimRef: {namespace: red, name: bound-%d}".formatted(index)));
            objects.add(claim(
                    "name: bound-%d, annotations: {pv.kubernetes.io/bind-completed: 'yes'}".formatted(index),
                    "volumeName: bound-" + index));
        }
        return objects;
    }

    String pod(String name) {
        String namespace = pick("red", "red", "blue");
        List<String> spreadKeys = distinct(2, HOST, ZONE, "rack");
        String spread =
                sometimes(35, () -> "topologySpreadConstraints: " + list(2, index -> spread(spreadKeys.get(index))));
        List<String> claims = distinct(
                2,
                IntStream.range(0, CLAIMS)
                        .boxed()
                        .flatMap(index -> Stream.of("bound-" + index, "unbound-" + index))
                        .toArray(String[]::new));
        return object(
                "v1",
                "Pod",
                "name: %s, namespace: %s, labels: {app: %s, track: %s}"
                        .formatted(name, namespace, app(), pick("old", "new")),
                "spec: {%s}"
                        .formatted(join(
                                "priority: " + pick("-10", "0", "0", "0", "5", "100"),
                                "containers: "
                                        + list(2, index -> container("main-" + index, sometimes(8, () -> port(index)))),
                                sometimes(
                                        20,
                                        () -> "initContainers: "
                                                + list(
                                                        2,
                                                        index -> container(
                                                                "init-" + index,
                                                                sometimes(50, () -> "restartPolicy: Always")))),
                                sometimes(10, () -> "overhead: {cpu: 500m}"),
                                sometimes(12, () -> "nodeSelector: {%s: %s}".formatted(ZONE, zone())),
                                sometimes(60, () -> "tolerations: " + list(2, _ -> toleration())),
                                "affinity: {%s}"
                                        .formatted(join(
                                                nodeAffinity(),
                                                podAffinity("podAffinity"),
                                                podAffinity("podAntiAffinity"))),
                                spread,
                                sometimes(
                                        namespace.equals("red") ? 35 : 0,
                                        () -> "volumes: "
                                                + list(
                                                        2,
                                                        index -> "{name: v%d, persistentVolumeClaim: {claimName: %s}}"
                                                                .formatted(index, claims.get(index)))))));
    }

    /** A resize in place that has not finished, or nothing. */
    String resizeStatus() {
        return sometimes(
                15,
                () -> join(
                        "containerStatuses: [{name: main-0, resources: {requests: {cpu: %d}}, allocatedResources: {cpu: %d}}]"
                                .formatted(1 + random.nextInt(3), 1 + random.nextInt(3)),
                        sometimes(
                                40,
                                () -> "conditions: [{type: PodResizePending, status: 'True', reason: Infeasible}]")));
    }

    boolean chance(int percent) {
        return random.nextInt(100) < percent;
    }

    private String node(String name) {
        List<String> taintKeys = distinct(2, "team", "spot");
        return object(
                "v1",
                "Node",
                "name: %s, labels: {%s}"
                        .formatted(
                                name,
                                join(
                                        HOST + ": " + name,
                                        sometimes(90, () -> ZONE + ": " + zone()),
                                        sometimes(80, () -> "rack: '%d'".formatted(random.nextInt(4))))),
                "spec: {%s}, status: {allocatable: {cpu: %d, memory: %dGi, pods: %d, example.com/nic: %d}}"
                        .formatted(
                                join(
                                        sometimes(7, () -> "unschedulable: true"),
                                        sometimes(
                                                40,
                                                () -> "taints: "
                                                        + list(
                                                                2,
                                                                index -> "{key: %s, value: '%s', effect: %s}"
                                                                        .formatted(
                                                                                taintKeys.get(index),
                                                                                pick("", "x", "y"),
                                                                                effect())))),
                                6 + random.nextInt(10),
                                8 + random.nextInt(16),
                                4 + random.nextInt(10),
                                random.nextInt(3)));
    }

    private String storageClass(String name, String provisioner, String more) {
        return object(
                "storage.k8s.io/v1",
                "StorageClass",
                "name: " + name,
                join("provisioner: " + provisioner, "volumeBindingMode: WaitForFirstConsumer", more));
    }

    private String volume(String name, String more) {
        return object(
                "v1",
                "PersistentVolume",
                "name: %s, labels: {%s}"
                        .formatted(
                                name,
                                join(
                                        "disk: " + pick("ssd", "hdd"),
                                        sometimes(20, () -> ZONE + ": " + pick("z0", "z1__z2")))),
                "spec: {%s}, status: {phase: %s}"
                        .formatted(
                                join(
                                        "storageClassName: %s, capacity: {storage: %s}"
                                                .formatted(pick("local", "local", "zonal"), size()),
                                        "accessModes: [%s]"
                                                .formatted(pick(
                                                        "ReadWriteOnce",
                                                        "ReadWriteOnce, ReadWriteMany",
                                                        "ReadWriteOnce",
                                                        "ReadWriteOncePod")),
                                        "csi: {driver: %s, volumeHandle: %s}".formatted(pick("disks", "nfs"), name),
                                        sometimes(10, () -> "volumeMode: Block"),
                                        sometimes(
                                                70,
                                                () -> "nodeAffinity: {required: {nodeSelectorTerms: %s}}"
                                                        .formatted(list(
                                                                2,
                                                                _ -> "{matchExpressions: [%s]}"
                                                                        .formatted(nodeExpression())))),
                                        more),
                                chance(90) ? "Available" : "Failed"));
    }

    private String claim(String metadata, String more) {
        return object(
                "v1",
                "PersistentVolumeClaim",
                "namespace: red, " + metadata,
                "spec: {%s}"
                        .formatted(join(
                                "storageClassName: " + pick("local", "local", "zonal", "limited"),
                                "accessModes: [%s]"
                                        .formatted(pick(
                                                "ReadWriteOnce", "ReadWriteOnce", "ReadWriteMany", "ReadWriteOncePod")),
                                "resources: {requests: {storage: %s}}".formatted(size()),
                                more)));
    }

    private String container(String name, String more) {
        return "{%s}"
                .formatted(join(
                        "name: %s, image: none".formatted(name),
                        "resources: {requests: {cpu: %s, memory: %s}, limits: {%s}}"
                                .formatted(
                                        pick("0", "250m", "1", "2", "3"),
                                        pick("0", "1Gi", "2Gi", "3G"),
                                        sometimes(8, () -> "example.com/nic: 1")),
                        more));
    }

    private String port(int index) {
        return "ports: [{containerPort: 80, hostPort: %d, protocol: %s, hostIP: '%s'}]"
                .formatted(80 + index, pick("TCP", "TCP", "UDP"), pick("", "0.0.0.0", "192.0.2.1", "192.0.2.2"));
    }

    private String toleration() {
        return "{%s}"
                .formatted(join(
                        pick(
                                "operator: Exists",
                                "key: team, operator: Exists",
                                "key: spot, value: 'x'",
                                "key: team, value: 'y'",
                                "key: spot",
                                "key: node.kubernetes.io/unschedulable, operator: Exists"),
                        sometimes(50, () -> "effect: " + effect())));
    }

    private String nodeAffinity() {
        return "nodeAffinity: {%s}"
                .formatted(join(
                        sometimes(20, () -> REQUIRED + ": {nodeSelectorTerms: %s}".formatted(list(2, _ -> nodeTerm()))),
                        sometimes(
                                30,
                                () -> PREFERRED + ": "
                                        + list(
                                                3,
                                                _ -> "{weight: %d, preference: %s}".formatted(weight(), nodeTerm())))));
    }

    private String nodeTerm() {
        return "{%s}"
                .formatted(join(
                        sometimes(85, () -> "matchExpressions: " + list(2, _ -> nodeExpression())),
                        sometimes(
                                15,
                                () -> "matchFields: [{key: metadata.name, operator: %s, values: [n%d]}]"
                                        .formatted(pick("In", "NotIn"), random.nextInt(NODES)))));
    }

    private String nodeExpression() {
        return pick(
                "{key: %s, operator: %s, values: [%s]}".formatted(ZONE, pick("In", "NotIn"), zone()),
                "{key: %s, operator: In, values: [n%d, n%d]}"
                        .formatted(HOST, random.nextInt(NODES), random.nextInt(NODES)),
                "{key: rack, operator: %s, values: ['%d']}".formatted(pick("Gt", "Lt"), random.nextInt(4)),
                "{key: rack, operator: %s}".formatted(pick("Exists", "DoesNotExist")));
    }

    private String podAffinity(String field) {
        return field
                + ": {%s}"
                        .formatted(join(
                                sometimes(10, () -> REQUIRED + ": " + list(2, _ -> podTerm())),
                                sometimes(
                                        20,
                                        () -> PREFERRED + ": "
                                                + list(
                                                        2,
                                                        _ -> "{weight: %d, podAffinityTerm: %s}"
                                                                .formatted(weight(), podTerm())))));
    }

    private String podTerm() {
        return "{%s}"
                .formatted(join(
                        "topologyKey: " + pick(HOST, HOST, ZONE, "rack"),
                        podSelector(),
                        sometimes(20, () -> "namespaces: [%s]".formatted(pick("red", "blue"))),
                        sometimes(
                                20,
                                () -> "namespaceSelector: "
                                        + pick("{}", "{matchLabels: {kubernetes.io/metadata.name: blue}}"))));
    }

    private String spread(String key) {
        return "{%s}"
                .formatted(join(
                        "topologyKey: %s, maxSkew: %d".formatted(key, 1 + random.nextInt(2)),
                        podSelector(),
                        chance(50)
                                ? "whenUnsatisfiable: ScheduleAnyway"
                                : join(
                                        "whenUnsatisfiable: DoNotSchedule",
                                        sometimes(40, () -> "minDomains: " + (1 + random.nextInt(5)))),
                        sometimes(30, () -> "nodeAffinityPolicy: " + pick("Honor", "Ignore")),
                        sometimes(30, () -> "nodeTaintsPolicy: " + pick("Honor", "Ignore"))));
    }

    private String podSelector() {
        return sometimes(
                95,
                () -> join(
                        "labelSelector: "
                                + pick(
                                        "{matchLabels: {app: %s}}".formatted(app()),
                                        "{matchLabels: {app: %s}}".formatted(app()),
                                        "{matchExpressions: [{key: app, operator: %s, values: [%s]}]}"
                                                .formatted(pick("In", "NotIn"), app()),
                                        chance(30) ? "{}" : "{matchLabels: {app: web}}"),
                        sometimes(20, () -> "matchLabelKeys: [track]")));
    }

    private String app() {
        return pick("web", "db", "cache");
    }

    private String zone() {
        return "z" + random.nextInt(3);
    }

    private String effect() {
        return pick("NoSchedule", "NoExecute", "PreferNoSchedule", "PreferNoSchedule");
    }

    private String size() {
        return (1 + random.nextInt(4)) + "Gi";
    }

    private int weight() {
        return 1 + random.nextInt(100);
    }

    private String pick(String... choices) {
        return choices[random.nextInt(choices.length)];
    }

    private List<String> distinct(int count, String... choices) {
        List<String> shuffled = new ArrayList<>(List.of(choices));
        Collections.shuffle(shuffled, random);
        return shuffled.subList(0, count);
    }

    private String sometimes(int percent, Supplier<String> text) {
        return chance(percent) ? text.get() : "";
    }

    private String list(int most, IntFunction<String> item) {
        return IntStream.range(0, 1 + random.nextInt(most)).mapToObj(item).collect(Collectors.joining(", ", "[", "]"));
    }

    private static String join(String... fields) {
        return Stream.of(fields).filter(field -> !field.isEmpty()).collect(Collectors.joining(", "));
    }

    private static String object(String apiVersion, String kind, String metadata, String rest) {
        return "---\n{apiVersion: %s, kind: %s, metadata: {%s}, %s}".formatted(apiVersion, kind, metadata, rest);
    }
}
