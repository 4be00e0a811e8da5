package dev.berth.cli.queue;

import dev.berth.cli.kube.Api;
import dev.berth.cli.kube.Cluster;
import dev.berth.cli.model.Visible;
import dev.berth.cli.model.Workload;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Reads as much of the queue as the user may see. */
final class QueueReader {
    private QueueReader() {}

    static List<Waiting> read(Cluster cluster, Visible visible) {
        String pods = visible.onlyIn().map(Cluster::podsPath).orElse("/api/v1/pods")
                + Api.query("fieldSelector", "spec.nodeName=,status.phase=Pending");
        Map<String, Instant> podAges = Api.ifAllowed(() -> cluster.api().list(pods)).orElse(List.of()).stream()
                .collect(Collectors.toMap(pod -> pod.at("/metadata/uid").asText(), Workload::queuedAt));
        return Waiting.inOrder(visible.workloads(), podAges, visible.onlyIn().isEmpty());
    }
}
