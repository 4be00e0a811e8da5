package dev.berth.agent.gpu.nvml;

import static java.util.Objects.requireNonNull;

import com.sun.jna.Pointer;
import dev.berth.api.GpuLink;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * Reads how the GPUs are connected: once in each session, and again if another GPU appears. It has a thread of its own,
 * because each query concerns two GPUs and can hang.
 */
final class LinkReader implements AutoCloseable {
    private static final int P2P_CAPS_INDEX_NVLINK = 2;
    private static final int P2P_STATUS_OK = 0;

    private final GpuExecutor executor = new GpuExecutor("gpu-links");
    private @Nullable NvmlSession askedIn;
    private Map<Integer, String> askedAbout = Map.of();
    private @Nullable Future<Map<String, List<GpuLink>>> pending;
    private Map<String, List<GpuLink>> latest = Map.of();

    /**
     * Returns each GPU's links, by its UUID. The result is empty if all pairs are alike, or if the driver has not answered yet.
     *
     * @param measured the UUIDs of the GPUs that have just answered, by their indexes
     */
    Map<String, List<GpuLink>> read(NvmlSession session, Map<Integer, String> measured, NvmlTimeouts timeouts) {
        long waitUntilNanos = System.nanoTime();
        boolean known = session.equals(askedIn) && askedAbout.entrySet().containsAll(measured.entrySet());
        if (!known && pending == null && measured.size() > 1) {
            askedIn = session;
            askedAbout = measured;
            pending = executor.submit(() -> query(session, measured), timeouts.query());
            waitUntilNanos += timeouts.poll().toNanos();
        }
        if (pending != null) {
            GpuExecutor.await(pending, waitUntilNanos).ifPresent(links -> {
                latest = links;
                pending = null;
            });
        }
        return latest;
    }

    @Override
    public void close() {
        executor.close();
    }

    private static Map<String, List<GpuLink>> query(NvmlSession session, Map<Integer, String> gpus) {
        if (!session.acquire()) {
            return Map.of();
        }
        try {
            return queryPairs(session, gpus);
        } finally {
            session.release();
        }
    }

    private static Map<String, List<GpuLink>> queryPairs(NvmlSession session, Map<Integer, String> gpus) {
        int length = Collections.max(gpus.keySet()) + 1;
        Map<String, List<GpuLink>> rows = new HashMap<>();
        gpus.values().forEach(uuid -> rows.put(uuid, new ArrayList<>(Collections.nCopies(length, GpuLink.SYS))));
        Set<GpuLink> kinds = EnumSet.noneOf(GpuLink.class);
        gpus.forEach((index, uuid) -> gpus.forEach((peerIndex, peerUuid) -> {
            if (index.equals(peerIndex)) {
                requireNonNull(rows.get(uuid)).set(index, GpuLink.X);
            } else if (index < peerIndex) {
                GpuLink link = between(session, uuid, peerUuid);
                kinds.add(link);
                requireNonNull(rows.get(uuid)).set(peerIndex, link);
                requireNonNull(rows.get(peerUuid)).set(index, link);
            }
        }));
        return kinds.size() > 1 ? Map.copyOf(rows) : Map.of();
    }

    /** The peer-to-peer status also sees a path through an NVSwitch, which the state of a GPU's own links does not. */
    private static GpuLink between(NvmlSession session, String uuid, String peerUuid) {
        NvmlLibrary nvml = session.library();
        try {
            Pointer device = session.device(uuid);
            Pointer peer = session.device(peerUuid);
            int[] status = new int[1];
            if (nvml.code("nvmlDeviceGetP2PStatus", device, peer, P2P_CAPS_INDEX_NVLINK, status) == 0
                    && status[0] == P2P_STATUS_OK) {
                return GpuLink.NV;
            }
            // nvmlGpuTopologyLevel_t. Level 0 is two GPUs on one board.
            return switch (nvml.number("nvmlDeviceGetTopologyCommonAncestor", device, peer)) {
                case 0, 10 -> GpuLink.PIX;
                case 20 -> GpuLink.PXB;
                case 30 -> GpuLink.PHB;
                case 40 -> GpuLink.NODE;
                default -> GpuLink.SYS;
            };
        } catch (NvmlException e) {
            return GpuLink.SYS;
        }
    }
}
