package dev.berth.api;

import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** How two GPUs of a node are connected, best first. The names are those that {@code nvidia-smi topo -m} prints. */
public enum GpuLink {
    /** The GPU itself. */
    X,
    /** NVLink, directly or through an NVSwitch. */
    NV,
    /** At most one PCIe switch. */
    PIX,
    /** Several PCIe switches. */
    PXB,
    /** A PCIe host bridge. */
    PHB,
    /** Several host bridges of one NUMA node. */
    NODE,
    /** The interconnect between NUMA nodes. A link that is not known also counts as this. */
    SYS;

    /** Reads {@link GpuStatus#links}. A name from a later release counts as {@link #SYS}. */
    public static List<GpuLink> parse(@Nullable String row) {
        return row == null
                ? List.of()
                : Stream.of(row.strip().split(" +")).map(GpuLink::named).toList();
    }

    public static String format(List<GpuLink> row) {
        return row.stream().map(GpuLink::name).collect(Collectors.joining(" "));
    }

    private static GpuLink named(String name) {
        return Stream.of(values())
                .filter(link -> link.name().equals(name))
                .findFirst()
                .orElse(SYS);
    }
}
