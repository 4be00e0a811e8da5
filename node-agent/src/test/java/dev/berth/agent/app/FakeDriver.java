package dev.berth.agent.app;

import dev.berth.agent.gpu.DriverException;
import dev.berth.agent.gpu.DriverReading;
import dev.berth.agent.gpu.GpuDriver;
import dev.berth.agent.gpu.GpuReading;
import dev.berth.agent.gpu.ProcessInfo;
import dev.berth.agent.gpu.QuickSample;
import dev.berth.agent.gpu.UnavailableReason;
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

/** Two GPUs of 24 GiB usable each. */
final class FakeDriver implements GpuDriver {
    static final List<String> GPUS = List.of("GPU-a", "GPU-b");
    static final long USABLE_MIB = 24_576;
    private static final long RESERVED_MIB = 400;

    private record Context(String gpu, long pid, long usedMiB) {}

    final Map<String, UnavailableReason> failing = new HashMap<>();
    final Set<String> lost = new HashSet<>();
    final List<XidEvent> xids = new ArrayList<>();
    final Map<String, Integer> ages = new HashMap<>();
    boolean absent;
    boolean hidesProcessMemory;
    long unlistedMiB;
    private final List<Context> contexts = new ArrayList<>();

    void hold(String gpu, long pid, long usedMiB) {
        contexts.removeIf(context -> context.pid() == pid && context.gpu().equals(gpu));
        contexts.add(new Context(gpu, pid, usedMiB));
    }

    void free(long pid) {
        contexts.removeIf(context -> context.pid() == pid);
    }

    @Override
    public DriverReading read() throws DriverException {
        if (absent) {
            throw new DriverException(UnavailableReason.DRIVER_NOT_LOADED, "no NVIDIA driver", new IOException());
        }
        return new DriverReading("580.1", GPUS.stream().map(this::read).toList(), Map.copyOf(ages), Map.of());
    }

    @Override
    public List<QuickSample> quickSample() {
        List<QuickSample> quickSamples = new ArrayList<>();
        for (String gpu : GPUS) {
            if (!(read(gpu) instanceof GpuReading.Measured measured)) {
                return List.of();
            }
            quickSamples.add(new QuickSample(measured.usedMiB(), OptionalInt.empty(), OptionalDouble.empty()));
        }
        return quickSamples;
    }

    @Override
    public List<XidEvent> takeXids() {
        List<XidEvent> taken = List.copyOf(xids);
        xids.clear();
        return taken;
    }

    private GpuReading read(String gpu) {
        int index = GPUS.indexOf(gpu);
        if (lost.contains(gpu)) {
            return new GpuReading.Failed(
                    index, Optional.empty(), Optional.empty(), UnavailableReason.NVML_QUERY_FAILED, "lost");
        }
        if (failing.containsKey(gpu)) {
            return new GpuReading.Failed(index, Optional.of(gpu), Optional.of("L4"), failing.get(gpu), "it failed");
        }
        List<Context> here =
                contexts.stream().filter(context -> context.gpu().equals(gpu)).toList();
        return new GpuReading.Measured(
                index,
                gpu,
                "L4",
                USABLE_MIB + RESERVED_MIB,
                RESERVED_MIB,
                unlistedMiB + here.stream().mapToLong(Context::usedMiB).sum(),
                here.stream()
                        .map(context -> new ProcessInfo(
                                context.pid(),
                                ProcessInfo.Kind.Compute,
                                hidesProcessMemory ? OptionalLong.empty() : OptionalLong.of(context.usedMiB())))
                        .toList());
    }
}
