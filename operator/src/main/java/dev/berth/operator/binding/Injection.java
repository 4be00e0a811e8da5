package dev.berth.operator.binding;

import dev.berth.api.GpuShare;
import dev.berth.api.Pin;
import dev.berth.api.PodMark;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * The way in which the cluster's container runtime learns of a grant.
 *
 * @param runtimeClass set on pods that name none; empty where NVIDIA's runtime is the default
 * @param cdiKind the part of a CDI device name before the {@code =}
 */
public record Injection(Mode mode, String runtimeClass, String cdiKind) {
    public static final String NO_GPU = "void";
    public static final String NRI_PREFIX = "nvidia.cdi.k8s.io/container.";

    /** A framework's own cap does not cover the CUDA context, so the fraction leaves this much of the grant for it. */
    static final long CONTEXT_ALLOWANCE_MIB = 512;

    public enum Mode {
        /** NVIDIA_VISIBLE_DEVICES holds bare UUIDs. */
        ENV,
        /** NVIDIA_VISIBLE_DEVICES holds CDI names. */
        CDI,
        /** A pod annotation for each container holds CDI names. */
        NRI
    }

    public static Injection of(Mode mode, Optional<String> runtimeClass, Optional<String> cdiKind) {
        return new Injection(
                mode,
                runtimeClass.orElse(mode == Mode.NRI ? "" : "nvidia"),
                cdiKind.orElse(mode == Mode.NRI ? "nvidia.com/gpu" : "runtime.nvidia.com/gpu"));
    }

    /**
     * The annotations that go on the pod as its gate is lifted. A pod's environment cannot change after creation, so
     * its variables refer to these.
     *
     * @param totalMiB each card's whole memory, by UUID
     */
    public Map<String, String> annotations(Pin pin, List<String> containers, Map<String, Long> totalMiB) {
        Map<String, String> annotations = new TreeMap<>(pin.annotations());
        String cdiNames = pin.uuids().stream().map(uuid -> cdiKind + "=" + uuid).collect(Collectors.joining(","));
        annotations.put(
                PodMark.VISIBLE_DEVICES.key(),
                switch (mode) {
                    case ENV -> String.join(",", pin.uuids());
                    case CDI -> cdiNames;
                    case NRI -> NO_GPU;
                });
        if (mode == Mode.NRI) {
            containers.forEach(container -> annotations.put(NRI_PREFIX + container, cdiNames));
        }
        annotations.put(
                PodMark.VRAM_MIB.key(),
                Long.toString(
                        pin.gpus().stream().mapToLong(GpuShare::vramMiB).min().orElseThrow()));
        annotations.put(
                PodMark.VRAM_FRACTION.key(),
                pin.gpus().stream()
                        .map(gpu ->
                                fraction(gpu.vramMiB(), Math.max(gpu.vramMiB(), totalMiB.getOrDefault(gpu.uuid(), 0L))))
                        .min(Comparator.naturalOrder())
                        .orElseThrow()
                        .toPlainString());
        return annotations;
    }

    /** The NVIDIA_VISIBLE_DEVICES of a container that is to see every GPU, as the agent's is. */
    public String allDevices() {
        return switch (mode) {
            case ENV -> "all";
            case CDI -> cdiKind + "=all";
            case NRI -> NO_GPU;
        };
    }

    private static BigDecimal fraction(long grantMiB, long totalMiB) {
        long forTensors = grantMiB - Math.min(CONTEXT_ALLOWANCE_MIB, grantMiB / 2);
        return BigDecimal.valueOf(forTensors).divide(BigDecimal.valueOf(totalMiB), 4, RoundingMode.DOWN);
    }
}
