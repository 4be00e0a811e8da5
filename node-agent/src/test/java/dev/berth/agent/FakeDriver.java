package dev.berth.agent;

import dev.berth.agent.gpu.CardReading;
import dev.berth.agent.gpu.DriverException;
import dev.berth.agent.gpu.DriverReading;
import dev.berth.agent.gpu.Glance;
import dev.berth.agent.gpu.GpuDriver;
import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.gpu.Unavailable;
import dev.berth.agent.gpu.XidEvent;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;

/** Two cards of 24 GiB usable each. */
final class FakeDriver implements GpuDriver {
    static final List<String> CARDS = List.of("GPU-a", "GPU-b");
    static final long USABLE_MIB = 24_576;
    private static final long RESERVED_MIB = 400;

    private record Context(String card, long pid, long usedMiB) {}

    final Map<String, Unavailable> failing = new HashMap<>();
    final Set<String> lost = new HashSet<>();
    final List<XidEvent> xids = new ArrayList<>();
    boolean absent;
    boolean hidesProcessMemory;
    long unlistedMiB;
    private final List<Context> contexts = new ArrayList<>();

    void hold(String card, long pid, long usedMiB) {
        contexts.removeIf(context -> context.pid() == pid && context.card().equals(card));
        contexts.add(new Context(card, pid, usedMiB));
    }

    void free(long pid) {
        contexts.removeIf(context -> context.pid() == pid);
    }

    @Override
    public DriverReading read() throws DriverException {
        if (absent) {
            throw new DriverException(Unavailable.DRIVER_NOT_LOADED, "no NVIDIA driver", new IOException());
        }
        return new DriverReading("580.1", CARDS.stream().map(this::read).toList());
    }

    @Override
    public List<Glance> glance() {
        List<Glance> glances = new ArrayList<>();
        for (String card : CARDS) {
            if (!(read(card) instanceof CardReading.Measured measured)) {
                return List.of();
            }
            glances.add(new Glance(measured.usedMiB(), OptionalInt.empty(), OptionalDouble.empty()));
        }
        return glances;
    }

    @Override
    public List<XidEvent> takeXids() {
        List<XidEvent> taken = List.copyOf(xids);
        xids.clear();
        return taken;
    }

    private CardReading read(String card) {
        int index = CARDS.indexOf(card);
        if (lost.contains(card)) {
            return new CardReading.Failed(
                    index, Optional.empty(), Optional.empty(), Unavailable.NVML_QUERY_FAILED, "lost");
        }
        if (failing.containsKey(card)) {
            return new CardReading.Failed(index, Optional.of(card), Optional.of("L4"), failing.get(card), "it failed");
        }
        List<Context> here =
                contexts.stream().filter(context -> context.card().equals(card)).toList();
        return new CardReading.Measured(
                index,
                card,
                "L4",
                USABLE_MIB + RESERVED_MIB,
                RESERVED_MIB,
                unlistedMiB + here.stream().mapToLong(Context::usedMiB).sum(),
                here.stream()
                        .map(context -> new GpuProcess(
                                context.pid(),
                                GpuProcess.Kind.Compute,
                                hidesProcessMemory ? OptionalLong.empty() : OptionalLong.of(context.usedMiB())))
                        .toList());
    }
}
