package dev.berth.agent.nvml;

import dev.berth.agent.gpu.CardReading;
import dev.berth.agent.gpu.DriverException;
import dev.berth.agent.gpu.Glance;
import dev.berth.agent.gpu.Sensors;
import dev.berth.agent.gpu.Unavailable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/** The library between one {@code nvmlInit} and its shutdown. Any call here can hang. */
final class NvmlSession {
    private final NvmlLibrary nvml;
    private final Map<Integer, FaultQueries> faults = new ConcurrentHashMap<>();
    private final AtomicInteger users = new AtomicInteger(1);

    private NvmlSession(NvmlLibrary nvml) {
        this.nvml = nvml;
    }

    static NvmlSession open(String libraryName) throws NvmlException, DriverException {
        NvmlLibrary nvml;
        try {
            nvml = new NvmlLibrary(libraryName);
        } catch (UnsatisfiedLinkError e) {
            throw new DriverException(
                    Unavailable.DRIVER_NOT_LOADED,
                    "no NVIDIA driver: " + libraryName
                            + " cannot be loaded; install the driver, or add its folder to LD_LIBRARY_PATH",
                    e);
        }
        NativeOutput output = new NativeOutput();
        output.hold();
        try {
            nvml.call("nvmlInit_v2");
        } finally {
            output.discard();
        }
        return new NvmlSession(nvml);
    }

    NvmlLibrary library() {
        return nvml;
    }

    CardReading read(int index, ProcessLists lists) {
        if (!acquire()) {
            return unknown(index, Unavailable.NVML_QUERY_FAILED, "the driver was closed");
        }
        try {
            return new NvmlCard(nvml, nvml.handle("nvmlDeviceGetHandleByIndex_v2", index))
                    .read(index, lists, faults.computeIfAbsent(index, _ -> new FaultQueries(nvml)));
        } catch (NvmlException e) {
            return unknown(index, e.reason(), e.getMessage());
        } finally {
            release();
        }
    }

    /** Empty if one of the cards fails. */
    List<Glance> glance(int cards) {
        if (!acquire()) {
            return List.of();
        }
        try {
            List<Glance> glances = new ArrayList<>();
            for (int index = 0; index < cards; index++) {
                glances.add(new NvmlCard(nvml, nvml.handle("nvmlDeviceGetHandleByIndex_v2", index)).glance());
            }
            return glances;
        } catch (NvmlException e) {
            return List.of();
        } finally {
            release();
        }
    }

    Optional<Sensors> sensors(String uuid) {
        try {
            return Optional.of(new NvmlCard(nvml, nvml.handle("nvmlDeviceGetHandleByUUID", uuid)).sensors());
        } catch (NvmlException e) {
            return Optional.empty();
        }
    }

    /** False if the session has ended. Otherwise it lasts until {@link #release}. */
    boolean acquire() {
        return users.getAndUpdate(count -> count == 0 ? 0 : count + 1) > 0;
    }

    /** The last user shuts the library down, so that nothing is freed under a call that hangs. */
    void release() {
        if (users.decrementAndGet() == 0) {
            faults.values().forEach(FaultQueries::close);
            nvml.code("nvmlShutdown");
        }
    }

    static CardReading unknown(int index, Unavailable reason, String detail) {
        return new CardReading.Failed(index, Optional.empty(), Optional.empty(), reason, detail);
    }
}
