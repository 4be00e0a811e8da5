package dev.berth.agent.gpu.nvml;

import com.sun.jna.Pointer;
import com.sun.jna.ptr.PointerByReference;
import dev.berth.agent.gpu.XidEvent;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Receives the XIDs of all GPUs in one event set, so that they also arrive from a GPU whose queries fail or hang. The
 * driver queues them, so no thread has to wait for them.
 */
final class XidListener {
    private static final long XID_EVENTS = 8;
    private static final int MOST_EVENTS_AT_ONCE = 256;

    private final NvmlLibrary nvml;
    private final @Nullable Pointer eventSet;
    private final Map<Pointer, String> uuidByDevice = new ConcurrentHashMap<>();

    private XidListener(NvmlLibrary nvml, @Nullable Pointer eventSet) {
        this.nvml = nvml;
        this.eventSet = eventSet;
    }

    static XidListener open(NvmlLibrary nvml) throws NvmlException {
        PointerByReference set = new PointerByReference();
        return new XidListener(nvml, nvml.callIfOffered("nvmlEventSetCreate", set) ? set.getValue() : null);
    }

    /** Does nothing if the GPU is registered already. */
    void register(Pointer device, String uuid) throws NvmlException {
        if (eventSet != null && !uuidByDevice.containsKey(device)) {
            nvml.callIfOffered("nvmlDeviceRegisterEvents", device, XID_EVENTS, eventSet);
            uuidByDevice.put(device, uuid);
        }
    }

    /** Returns the queued XIDs without waiting. An error ends the list; the GPUs' own queries will report it. */
    List<XidEvent> poll() {
        List<XidEvent> xids = new ArrayList<>();
        // nvmlEventData_t: the device, the event's type, its data, and two MIG instance IDs.
        long[] event = new long[4];
        for (int i = 0; eventSet != null && i < MOST_EVENTS_AT_ONCE; i++) {
            if (nvml.code("nvmlEventSetWait_v2", eventSet, event, 0) != 0) {
                break;
            }
            String uuid = uuidByDevice.get(new Pointer(event[0]));
            if (uuid != null && event[1] == XID_EVENTS) {
                xids.add(new XidEvent(uuid, event[2]));
            }
        }
        return xids;
    }

    void close() {
        if (eventSet != null) {
            nvml.code("nvmlEventSetFree", eventSet);
        }
    }
}
