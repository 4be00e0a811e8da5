package dev.berth.agent.gpu.nvml;

import com.sun.jna.Memory;
import com.sun.jna.Native;
import com.sun.jna.Pointer;
import dev.berth.agent.gpu.ContainerDriver;
import java.nio.charset.StandardCharsets;
import java.util.Optional;
import java.util.concurrent.Future;

/** Implements {@link ContainerDriver} with NVML. */
public final class NvmlContainerDriver implements ContainerDriver {
    private static final int HARD_LIMIT = 2;

    private interface DeviceCall<T> {
        T on(NvmlLibrary nvml, Pointer device) throws NvmlException;
    }

    private final NvmlDriver driver;

    public NvmlContainerDriver(NvmlDriver driver) {
        this.driver = driver;
    }

    @Override
    public Optional<Integer> minorNumber(String uuid) {
        return call(uuid, (nvml, device) -> nvml.number("nvmlDeviceGetMinorNumber", device));
    }

    /** Both calls take the cgroup's path, a soft limit and a hard one. The second also has room for the use. */
    @Override
    public boolean limitMemory(String uuid, String cgroupFolder, long bytes) {
        byte[] path = Native.toByteArray(cgroupFolder, StandardCharsets.UTF_8);
        return call(uuid, (nvml, device) -> {
                    try (Memory name = new Memory(path.length)) {
                        name.write(0, path, 0, path.length);
                        long[] stored = {Pointer.nativeValue(name), 0, 0, 0};
                        nvml.call(
                                "nvmlDeviceSetMemoryLimits_v1", device, new long[] {Pointer.nativeValue(name), 0, bytes
                                });
                        nvml.call("nvmlDeviceGetMemoryLimits_v1", device, stored);
                        return stored[HARD_LIMIT] == bytes;
                    }
                })
                .orElse(false);
    }

    private <T> Optional<T> call(String uuid, DeviceCall<T> call) {
        Future<Optional<T>> result = driver.executor(uuid)
                .submit(
                        () -> driver.borrow().flatMap(session -> callAndRelease(session, uuid, call)),
                        NvmlTimeouts.SLOW_CALL);
        return GpuExecutor.await(result, System.nanoTime() + NvmlTimeouts.SLOW_CALL.toNanos())
                .flatMap(answer -> answer);
    }

    private static <T> Optional<T> callAndRelease(NvmlSession session, String uuid, DeviceCall<T> call) {
        try {
            return Optional.of(call.on(session.library(), session.device(uuid)));
        } catch (NvmlException _) {
            return Optional.empty();
        } finally {
            session.release();
        }
    }
}
