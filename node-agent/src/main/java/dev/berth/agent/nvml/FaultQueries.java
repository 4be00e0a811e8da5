package dev.berth.agent.nvml;

import com.sun.jna.Pointer;
import com.sun.jna.ptr.PointerByReference;
import dev.berth.agent.gpu.Faults;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Asks one card for its faults. The driver queues XID events, so they are collected with each reading, without a wait
 * and without a thread that would wake for nothing.
 */
final class FaultQueries {
    private static final long XID_EVENTS = 8;
    private static final int UNCORRECTED = 1;
    private static final int VOLATILE = 0;
    private static final int MOST_EVENTS = 256;

    private final NvmlLibrary nvml;
    private @Nullable Pointer events;
    private boolean asked;
    private Optional<Faults.Xid> lastFatal = Optional.empty();

    FaultQueries(NvmlLibrary nvml) {
        this.nvml = nvml;
    }

    Faults read(Pointer device) throws NvmlException {
        if (!asked) {
            subscribe(device);
            asked = true;
        }
        if (events != null) {
            collect(events);
        }
        long[] eccErrors = new long[1];
        nvml.callIfOffered("nvmlDeviceGetTotalEccErrors", device, UNCORRECTED, VOLATILE, eccErrors);
        int[] migMode = new int[1];
        nvml.callIfOffered("nvmlDeviceGetMigMode", device, migMode, new int[1]);
        return new Faults(lastFatal, eccErrors[0], migMode[0] != 0);
    }

    void close() {
        if (events != null) {
            nvml.code("nvmlEventSetFree", events);
            events = null;
        }
    }

    private void subscribe(Pointer device) throws NvmlException {
        PointerByReference set = new PointerByReference();
        if (!nvml.callIfOffered("nvmlEventSetCreate", set)) {
            return;
        }
        events = set.getValue();
        boolean registered = false;
        try {
            registered = nvml.callIfOffered("nvmlDeviceRegisterEvents", device, XID_EVENTS, set.getValue());
        } finally {
            if (!registered) {
                close();
            }
        }
    }

    private void collect(Pointer set) throws NvmlException {
        // nvmlEventData_t: the device, the event's type, its data, and two MIG instance IDs.
        long[] event = new long[4];
        for (int i = 0; i < MOST_EVENTS; i++) {
            int code = nvml.code("nvmlEventSetWait_v2", set, event, 0);
            if (code == NvmlException.TIMEOUT) {
                return;
            }
            if (code != 0) {
                throw new NvmlException("nvmlEventSetWait_v2", code);
            }
            if (event[1] == XID_EVENTS && Faults.Xid.isFatal(event[2])) {
                lastFatal = Optional.of(new Faults.Xid(
                        event[2], lastFatal.map(Faults.Xid::serial).orElse(0L) + 1));
            }
        }
    }
}
