package dev.berth.operator.node;

import dev.berth.adoption.ContainerGpus;
import dev.berth.api.GpuAssignment;
import dev.berth.api.GpuShare;
import dev.berth.api.PodAnnotation;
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
 * @param automatic Berth has chosen the mode, so it checks that each node can follow it
 */
public record GpuInjection(Mode mode, String runtimeClass, String cdiKind, boolean automatic) {
    public static final String NO_GPU = "void";
    public static final String NRI_PREFIX = "nvidia.cdi.k8s.io/container.";

    /** By these digits the cap library knows each copy of the fraction, which it must rewrite. */
    private static final String FRACTION_SUFFIX = "0000";

    public enum Mode {
        /** The pod has a ResourceClaim, which the agent prepares for the kubelet. */
        DRA,
        /** NVIDIA_VISIBLE_DEVICES holds bare UUIDs. */
        ENV,
        /** NVIDIA_VISIBLE_DEVICES holds CDI names. */
        CDI,
        /** A pod annotation for each container holds CDI names. */
        NRI
    }

    public static GpuInjection of(Mode mode, Optional<String> runtimeClass, Optional<String> cdiKind) {
        return new GpuInjection(
                mode,
                runtimeClass.orElse(mode == Mode.NRI || mode == Mode.DRA ? "" : "nvidia"),
                cdiKind.orElse(mode == Mode.NRI ? "nvidia.com/gpu" : "runtime.nvidia.com/gpu"),
                false);
    }

    /** A pod keeps the way under which it was created, also if the operator has since been given another. */
    public GpuInjection forPod(boolean hasClaim) {
        Mode own = mode == Mode.DRA ? Mode.CDI : mode;
        return new GpuInjection(hasClaim ? Mode.DRA : own, runtimeClass, cdiKind, automatic);
    }

    /**
     * The annotations that go on the pod as it is ungated. A pod's environment cannot change after creation, so
     * its variables refer to these.
     *
     * @param totalMiB each GPU's whole memory, by UUID
     */
    public Map<String, String> annotations(
            GpuAssignment pin, List<String> containers, ContainerGpus asked, Map<String, Long> totalMiB) {
        Map<String, String> annotations = new TreeMap<>(pin.annotations());
        variables(pin.gpus(), totalMiB).forEach((annotationKey, value) -> annotations.put(annotationKey.key(), value));
        containers.forEach(container -> addNriDevices(annotations, container, pin.gpus()));
        List<ContainerGpus.Part> parts = asked.divide(pin.gpus().size(), containers);
        for (int i = 0; i < parts.size(); i++) {
            ContainerGpus.Part part = parts.get(i);
            List<GpuShare> gpus = part.gpus().stream()
                    .map(pin.gpus()::get)
                    .map(gpu -> new GpuShare(
                            gpu.uuid(), Math.min(gpu.vramMiB(), part.vram().on(gpu.vramMiB()))))
                    .toList();
            for (Map.Entry<PodAnnotation, String> variable :
                    variables(gpus, totalMiB).entrySet()) {
                annotations.put(ContainerGpus.keyOf(variable.getKey(), i), variable.getValue());
            }
            addNriDevices(annotations, part.container(), gpus);
        }
        return annotations;
    }

    /** The NVIDIA_VISIBLE_DEVICES of a container that is to see every GPU, as the agent's is. */
    public String allDevices() {
        return switch (mode) {
            case ENV -> "all";
            case CDI -> cdiKind + "=all";
            case NRI, DRA -> NO_GPU;
        };
    }

    private Map<PodAnnotation, String> variables(List<GpuShare> gpus, Map<String, Long> totalMiB) {
        return Map.of(
                PodAnnotation.VISIBLE_DEVICES,
                switch (mode) {
                    case ENV, DRA -> gpus.stream().map(GpuShare::uuid).collect(Collectors.joining(","));
                    case CDI -> cdiNames(gpus);
                    case NRI -> NO_GPU;
                },
                PodAnnotation.VRAM_MIB,
                Long.toString(gpus.stream().mapToLong(GpuShare::vramMiB).min().orElseThrow()),
                PodAnnotation.VRAM_FRACTION,
                gpus.stream()
                                .map(gpu -> fraction(
                                        gpu.vramMiB(), Math.max(gpu.vramMiB(), totalMiB.getOrDefault(gpu.uuid(), 0L))))
                                .min(Comparator.naturalOrder())
                                .orElseThrow()
                                .toPlainString()
                        + (mode == Mode.DRA ? FRACTION_SUFFIX : ""));
    }

    private void addNriDevices(Map<String, String> annotations, String container, List<GpuShare> gpus) {
        if (mode == Mode.NRI) {
            annotations.put(NRI_PREFIX + container, cdiNames(gpus));
        }
    }

    private String cdiNames(List<GpuShare> gpus) {
        return gpus.stream().map(gpu -> cdiKind + "=" + gpu.uuid()).collect(Collectors.joining(","));
    }

    /**
     * A framework's own cap leaves out the CUDA context, library workspaces, NCCL buffers and CUDA graphs. These take
     * about 700 MiB, and up to 1.6 GiB in a distributed job.
     */
    private static BigDecimal fraction(long grantMiB, long totalMiB) {
        long marginMiB = Math.min(Math.clamp(grantMiB / 5, 1024, 1792), grantMiB * 3 / 4);
        long forTensors = grantMiB - marginMiB;
        return BigDecimal.valueOf(forTensors).divide(BigDecimal.valueOf(totalMiB), 4, RoundingMode.DOWN);
    }
}
