package dev.berth.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.cli.model.GpuNodeView;
import dev.berth.cli.model.WorkloadView;
import dev.berth.cli.text.Json;
import dev.berth.cli.text.Line;
import java.util.List;
import java.util.stream.Collectors;

/** Objects as the API server would send them, from JSON with single quotes. */
public final class Samples {
    private Samples() {}

    public static JsonNode json(String text) {
        JsonNode node = Json.parse(text.replace('\'', '"'));
        assertThat(node.isMissingNode()).as(text).isFalse();
        return node;
    }

    /** Its pod has the UID "pod-NAME". {@code status} overrides fields. */
    public static WorkloadView workload(String name, String state, int priority, String status) {
        return WorkloadView.read(json("""
                {'metadata': {'namespace': 'ns', 'name': '%s', 'uid': '%1$s', 'creationTimestamp': '2026-01-01T00:00:00Z'},
                 'spec': {'vram': '10Gi'},
                 'status': {'state': '%s', 'priority': %s, 'vram': '10Gi', 'podUid': 'pod-%1$s', 'reason': 'R', 'message': 'M.' %s}}""".formatted(name, state, priority, status.isEmpty() ? "" : "," + status)));
    }

    /** GPU 0 is a T4 with 10Gi granted to ns/render, which uses 4Gi. GPU 1 is an empty A100. {@code second} overrides its fields. */
    public static GpuNodeView node(String spec, String second) {
        return GpuNodeView.read(json("""
                {'metadata': {'name': 'n'}, 'spec': {%s},
                 'status': {
                   'conditions': [{'type': 'Ready', 'status': 'True', 'message': 'Fine.'}],
                   'gpus': [{'index': 0, 'uuid': 'GPU-a', 'model': 'T4', 'usableMiB': 16384, 'grantedMiB': 10240, 'usedMiB': 4096, 'available': true},
                            {'index': 1, 'uuid': 'GPU-b', 'model': 'A100', 'usableMiB': 40960, 'available': true %s}],
                   'grants': [{'id': 'g', 'accepted': true, 'pod': {'namespace': 'ns', 'name': 'render', 'uid': 'pod-render'},
                               'gpus': [{'uuid': 'GPU-a', 'vramMiB': 10240, 'usedMiB': 4096}]},
                              {'id': 'h', 'accepted': false, 'pod': {'namespace': 'ns', 'name': 'refused', 'uid': 'r'},
                               'gpus': [{'uuid': 'GPU-a', 'vramMiB': 10240}]}]}}""".formatted(spec, second.isEmpty() ? "" : "," + second)));
    }

    public static String plain(List<Line> lines) {
        return lines.stream().map(line -> line + "\n").collect(Collectors.joining());
    }
}
