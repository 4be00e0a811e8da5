package dev.berth.cli.gpu;

import dev.berth.api.GpuNodeSpec;
import dev.berth.api.GpuStatus;
import dev.berth.cli.model.GpuNodeView;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** The lists that cordon, uncordon and drain write. GPUs go in by UUID, since an index may change at a reboot. */
final class Cordons {
    private static final String CORDONED = "cordonedGpus";
    private static final String DRAINED = "drainedGpus";

    private Cordons() {}

    static Map<String, List<?>> cordon(GpuNodeSpec spec, List<GpuStatus> gpus) {
        return Map.of(CORDONED, with(cordoned(spec), gpus));
    }

    static Map<String, List<?>> drain(GpuNodeSpec spec, List<GpuStatus> gpus) {
        return Map.of(CORDONED, with(cordoned(spec), gpus), DRAINED, with(spec.drainedGpus(), gpus));
    }

    /** An entry can be taken off by its own spelling too, for a GPU that has left the node. */
    static Map<String, List<?>> uncordon(GpuNodeView node, List<String> names) {
        List<Object> entries = Stream.concat(cordoned(node.spec()).stream(), node.spec().drainedGpus().stream())
                .toList();
        Set<Object> lifted = new HashSet<>();
        for (String name : names) {
            List<Object> spelled = entries.stream()
                    .filter(entry -> name.equals("all") || name.equalsIgnoreCase(entry.toString()))
                    .toList();
            lifted.addAll(spelled);
            if (!name.equals("all")
                    && (spelled.isEmpty() || node.status().gpus().stream().anyMatch(gpu -> names(name, gpu)))) {
                GpuStatus gpu = node.gpu(name);
                entries.stream().filter(entry -> names(entry, gpu)).forEach(lifted::add);
            }
        }
        return Map.of(
                CORDONED,
                cordoned(node.spec()).stream()
                        .filter(entry -> !lifted.contains(entry))
                        .toList(),
                DRAINED,
                node.spec().drainedGpus().stream()
                        .filter(entry -> !lifted.contains(entry))
                        .toList());
    }

    static boolean names(Object entry, GpuStatus gpu) {
        String text = entry.toString().strip();
        return text.equalsIgnoreCase(gpu.uuid()) || text.equals(String.valueOf(gpu.index()));
    }

    private static List<Object> cordoned(GpuNodeSpec spec) {
        return spec.cordonedGpus().stream().map(entry -> entry.getValue()).toList();
    }

    private static List<Object> with(List<?> entries, List<GpuStatus> gpus) {
        return Stream.<Object>concat(
                        entries.stream(),
                        gpus.stream()
                                .filter(gpu -> entries.stream().noneMatch(entry -> names(entry, gpu)))
                                .map(GpuStatus::uuid))
                .toList();
    }
}
