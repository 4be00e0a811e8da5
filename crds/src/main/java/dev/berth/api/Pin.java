package dev.berth.api;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The grant as it is written on a pod when the gate is lifted. A lost GpuNode is rebuilt from these. */
public record Pin(String grantId, String node, List<GpuShare> gpus) {
    /** Empty unless the pod carries a whole, well-formed pin. */
    public static Optional<Pin> read(Map<String, String> annotations) {
        String id = PodMark.GRANT_ID.in(annotations).orElse("");
        String node = PodMark.ASSIGNED_NODE.in(annotations).orElse("");
        String[] uuids = PodMark.ASSIGNED_GPUS.in(annotations).orElse("").split(",", -1);
        String[] sizes = PodMark.ASSIGNED_MIB.in(annotations).orElse("").split(",", -1);
        if (id.isEmpty()
                || node.isEmpty()
                || uuids.length != sizes.length
                || !Arrays.stream(sizes).allMatch(size -> size.matches("\\d{1,12}"))) {
            return Optional.empty();
        }
        List<GpuShare> gpus = IntStream.range(0, uuids.length)
                .mapToObj(i -> new GpuShare(uuids[i], Long.parseLong(sizes[i])))
                .toList();
        return Optional.of(new Pin(id, node, gpus));
    }

    public List<String> uuids() {
        return gpus.stream().map(GpuShare::uuid).toList();
    }

    public Map<String, String> annotations() {
        return Map.of(
                PodMark.GRANT_ID.key(),
                grantId,
                PodMark.ASSIGNED_NODE.key(),
                node,
                PodMark.ASSIGNED_GPUS.key(),
                String.join(",", uuids()),
                PodMark.ASSIGNED_MIB.key(),
                gpus.stream().map(gpu -> Long.toString(gpu.vramMiB())).collect(Collectors.joining(",")));
    }
}
