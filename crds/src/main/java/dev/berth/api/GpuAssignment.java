package dev.berth.api;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The grant as it is written on a pod when the pod is ungated. A lost GpuNode is rebuilt from these. */
public record GpuAssignment(String grantId, String node, List<GpuShare> gpus) {
    /** Reads the assignment, if the pod carries a complete and well-formed one. */
    public static Optional<GpuAssignment> read(Map<String, String> annotations) {
        String id = PodAnnotation.GRANT_ID.in(annotations).orElse("");
        String node = PodAnnotation.ASSIGNED_NODE.in(annotations).orElse("");
        String[] uuids = PodAnnotation.ASSIGNED_GPUS.in(annotations).orElse("").split(",", -1);
        String[] sizes = PodAnnotation.ASSIGNED_MIB.in(annotations).orElse("").split(",", -1);
        if (id.isEmpty()
                || node.isEmpty()
                || uuids.length != sizes.length
                || !Arrays.stream(sizes).allMatch(size -> size.matches("\\d{1,12}"))) {
            return Optional.empty();
        }
        List<GpuShare> gpus = IntStream.range(0, uuids.length)
                .mapToObj(i -> new GpuShare(uuids[i], Long.parseLong(sizes[i])))
                .toList();
        return Optional.of(new GpuAssignment(id, node, gpus));
    }

    public List<String> uuids() {
        return gpus.stream().map(GpuShare::uuid).toList();
    }

    public Map<String, String> annotations() {
        return Map.of(
                PodAnnotation.GRANT_ID.key(),
                grantId,
                PodAnnotation.ASSIGNED_NODE.key(),
                node,
                PodAnnotation.ASSIGNED_GPUS.key(),
                String.join(",", uuids()),
                PodAnnotation.ASSIGNED_MIB.key(),
                gpus.stream().map(gpu -> Long.toString(gpu.vramMiB())).collect(Collectors.joining(",")));
    }
}
