package dev.berth.agent.gpu.nvml;

import com.sun.jna.Pointer;
import dev.berth.agent.gpu.DriverException;
import dev.berth.agent.gpu.FaultReading;
import dev.berth.agent.gpu.GpuReading;
import dev.berth.agent.gpu.GpuSensors;
import dev.berth.agent.gpu.QuickSample;
import dev.berth.agent.gpu.UnavailableReason;
import dev.berth.agent.gpu.XidEvent;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * NVML between one {@code nvmlInit} and its shutdown. Any call here can hang. NVML opens a GPU when its handle is first
 * asked for, and closes it only at the shutdown.
 */
final class NvmlSession {
    private final NvmlLibrary nvml;
    private final XidListener xids;
    private final Set<Integer> openIndexes = ConcurrentHashMap.newKeySet();
    private final Map<String, Pointer> deviceByUuid = new ConcurrentHashMap<>();
    private final Map<Integer, Pointer> deviceByIndex = new ConcurrentHashMap<>();
    private final AtomicInteger users = new AtomicInteger(1);
    private volatile boolean unloadAtEnd;

    private NvmlSession(NvmlLibrary nvml, XidListener xids) {
        this.nvml = nvml;
        this.xids = xids;
    }

    static NvmlSession open(String libraryName) throws NvmlException, DriverException {
        NvmlLibrary nvml;
        try {
            nvml = new NvmlLibrary(libraryName);
        } catch (UnsatisfiedLinkError e) {
            throw new DriverException(
                    UnavailableReason.DRIVER_NOT_LOADED,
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
        try {
            return new NvmlSession(nvml, XidListener.open(nvml));
        } catch (NvmlException e) {
            nvml.code("nvmlShutdown");
            throw e;
        }
    }

    NvmlLibrary library() {
        return nvml;
    }

    GpuReading read(int index, ProcessLists lists) {
        if (!acquire()) {
            return unknown(index, UnavailableReason.NVML_QUERY_FAILED, "the driver was closed");
        }
        String uuid = null;
        try {
            Pointer device = device(index);
            uuid = nvml.text("nvmlDeviceGetUUID", device);
            deviceByUuid.put(uuid, device);
            deviceByIndex.put(index, device);
            xids.register(device, uuid);
            return new NvmlDevice(nvml, device).read(index, uuid, lists);
        } catch (NvmlException e) {
            return NvmlDevice.failed(index, Optional.ofNullable(uuid), Optional.empty(), FaultReading.NONE, e);
        } finally {
            release();
        }
    }

    /** Takes a quick sample of each GPU. The result is empty if a query fails. */
    List<QuickSample> quickSamples(int gpuCount) {
        if (!acquire()) {
            return List.of();
        }
        try {
            List<QuickSample> samples = new ArrayList<>();
            for (int index = 0; index < gpuCount; index++) {
                Pointer known = deviceByIndex.get(index);
                samples.add(new NvmlDevice(nvml, known == null ? device(index) : known).quickSample());
            }
            return samples;
        } catch (NvmlException e) {
            return List.of();
        } finally {
            release();
        }
    }

    Optional<GpuSensors> sensors(String uuid) {
        try {
            return Optional.of(new NvmlDevice(nvml, device(uuid)).sensors());
        } catch (NvmlException e) {
            return Optional.empty();
        }
    }

    /** Finds only the GPUs that this session has read. NVML's own search by UUID would open other GPUs on its way. */
    Pointer device(String uuid) throws NvmlException {
        Pointer device = deviceByUuid.get(uuid);
        if (device == null) {
            throw new NvmlException("The search for " + uuid, NvmlException.NOT_FOUND);
        }
        return device;
    }

    private Pointer device(int index) throws NvmlException {
        openIndexes.add(index);
        return nvml.handle("nvmlDeviceGetHandleByIndex_v2", index);
    }

    boolean hasOpened(int index) {
        return openIndexes.contains(index);
    }

    List<XidEvent> pollXids() {
        return xids.poll();
    }

    /** Keeps the session open until {@link #release}. Returns false if it has already ended. */
    boolean acquire() {
        return users.getAndUpdate(count -> count == 0 ? 0 : count + 1) > 0;
    }

    /** The last user shuts the library down, so that nothing is freed under a call that hangs. */
    void release() {
        if (users.decrementAndGet() == 0) {
            shutDown();
        }
    }

    /** Ends the session now, unless a call is under way. Returns whether it has ended. */
    boolean endIfIdle() {
        boolean idle = users.compareAndSet(1, 0);
        if (idle) {
            shutDown();
        }
        return idle;
    }

    private void shutDown() {
        xids.close();
        nvml.code("nvmlShutdown");
        if (unloadAtEnd) {
            nvml.unload();
        }
    }

    /** The next session then loads the library again, which may be a newer one. */
    void unloadAtEnd() {
        unloadAtEnd = true;
    }

    static GpuReading unknown(int index, UnavailableReason reason, String detail) {
        return new GpuReading.Failed(index, Optional.empty(), Optional.empty(), reason, detail);
    }
}
