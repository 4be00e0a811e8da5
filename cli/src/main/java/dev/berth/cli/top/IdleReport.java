package dev.berth.cli.top;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.WorkloadState;
import dev.berth.cli.text.Figures;
import dev.berth.cli.text.Line;
import dev.berth.cli.text.Table;
import dev.berth.request.Sizes;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The pods that hold a grant and do no GPU work, the longest idle first. A frozen pod holds none. */
record IdleReport(List<IdlePod> pods) {
    /** {@code granted} is the grant on each of its GPUs, and {@code usedMiB} is the sum over them. */
    record IdlePod(
            String namespace, String name, String node, int gpus, String granted, long usedMiB, String idleSince) {}

    static IdleReport of(TopReport top) {
        Map<String, IdlePod> pods = new TreeMap<>();
        for (TopReport.Gpu gpu : top.gpus()) {
            for (TopReport.Pod pod : gpu.pods()) {
                if (pod.idleSince() != null && pod.state() != WorkloadState.Frozen) {
                    pods.merge(
                            pod.namespace() + "/" + pod.name(),
                            new IdlePod(
                                    pod.namespace(),
                                    pod.name(),
                                    gpu.node(),
                                    1,
                                    pod.granted(),
                                    requireNonNullElse(pod.usedMiB(), 0L),
                                    pod.idleSince()),
                            (first, next) -> new IdlePod(
                                    first.namespace,
                                    first.name,
                                    first.node,
                                    first.gpus + 1,
                                    first.granted,
                                    first.usedMiB + next.usedMiB,
                                    first.idleSince));
                }
            }
        }
        return new IdleReport(pods.values().stream()
                .sorted(Comparator.comparing(pod -> Instant.parse(pod.idleSince)))
                .toList());
    }

    List<Line> lines(Instant now) {
        Table table = new Table("NAMESPACE", "POD", "NODE", "GPUS", "GRANTED", "USED", "IDLE FOR");
        pods.forEach(pod -> table.row(
                Line.of(pod.namespace),
                Line.of(pod.name),
                Line.of(pod.node),
                Line.orDash(pod.gpus),
                Line.of(TopView.grantInGi(pod.granted)),
                Line.of(Sizes.formatInGi(pod.usedMiB)),
                Line.of(Figures.elapsed(Instant.parse(pod.idleSince), now))));
        return pods.isEmpty() ? List.of(Line.of("No pod holds a GPU without using it.")) : table.lines();
    }
}
