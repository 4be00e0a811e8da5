package dev.berth.agent.gpu.nvml;

import com.sun.jna.Pointer;
import dev.berth.agent.gpu.ProcessInfo;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Reads a GPU's lists of compute, graphics and MPS processes, and merges them. */
final class ProcessLists {
    // nvmlProcessInfo_t in 64-bit words: the PID and padding, the memory, and two MIG instance IDs.
    private static final int ENTRY_WORDS = 3;
    private static final long MEMORY_UNKNOWN = ~0L;
    private static final int SPARE_ENTRIES = 16;
    private static final int MOST_ENTRIES = 65_536;
    private static final int ATTEMPTS = 5;
    private static final Pattern SERIES_535 = Pattern.compile("535\\.(\\d{1,4})\\b.*");

    private final NvmlLibrary nvml;
    private final boolean avoidV3;

    ProcessLists(NvmlLibrary nvml, String driverVersion) {
        this.nvml = nvml;
        // From 535.43 to 535.86 the entries of _v3 are longer than the header says, and would overrun the buffer.
        Matcher series = SERIES_535.matcher(driverVersion);
        int minor = series.matches() ? Integer.parseInt(series.group(1)) : 0;
        this.avoidV3 = minor >= 43 && minor <= 86;
    }

    List<ProcessInfo> read(Pointer device) throws NvmlException {
        Map<Long, ProcessInfo> byPid = new TreeMap<>();
        for (ProcessInfo.Kind kind : ProcessInfo.Kind.values()) {
            for (ProcessInfo process : listIfOffered(device, kind)) {
                byPid.merge(process.pid(), process, ProcessLists::once);
            }
        }
        return List.copyOf(byPid.values());
    }

    /** Each list gives the process's whole memory, so the figures are not added. */
    private static ProcessInfo once(ProcessInfo first, ProcessInfo second) {
        OptionalLong usedMiB = LongStream.concat(first.usedMiB().stream(), second.usedMiB().stream())
                .max();
        return new ProcessInfo(first.pid(), first.kind(), usedMiB);
    }

    private List<ProcessInfo> listIfOffered(Pointer device, ProcessInfo.Kind kind) throws NvmlException {
        try {
            return listByBestVersion(device, kind);
        } catch (NvmlException e) {
            if (NvmlException.isNotOffered(e.code()) && kind != ProcessInfo.Kind.Compute) {
                return List.of();
            }
            throw e;
        }
    }

    private List<ProcessInfo> listByBestVersion(Pointer device, ProcessInfo.Kind kind) throws NvmlException {
        String function = switch (kind) {
            case Compute -> "nvmlDeviceGetComputeRunningProcesses";
            case Graphics -> "nvmlDeviceGetGraphicsRunningProcesses";
            case Mps -> "nvmlDeviceGetMPSComputeRunningProcesses";
        };
        if (!avoidV3) {
            try {
                return list(function + "_v3", device, kind);
            } catch (NvmlException e) {
                if (e.code() != NvmlException.FUNCTION_NOT_FOUND) {
                    throw e;
                }
            }
        }
        return list(function + "_v2", device, kind);
    }

    private List<ProcessInfo> list(String function, Pointer device, ProcessInfo.Kind kind) throws NvmlException {
        int room = SPARE_ENTRIES;
        for (int attempt = 1; ; attempt++) {
            int[] count = {room};
            long[] entries = new long[room * ENTRY_WORDS];
            try {
                nvml.call(function, device, count, entries);
                return IntStream.range(0, Math.min(count[0], room))
                        .mapToObj(i -> entry(entries, i * ENTRY_WORDS, kind))
                        .toList();
            } catch (NvmlException e) {
                if (e.code() != NvmlException.INSUFFICIENT_SIZE || attempt == ATTEMPTS) {
                    throw e;
                }
                // More processes may start before the next call.
                room = Math.clamp((long) count[0] + SPARE_ENTRIES, room, MOST_ENTRIES);
            }
        }
    }

    private static ProcessInfo entry(long[] entries, int at, ProcessInfo.Kind kind) {
        long bytes = entries[at + 1];
        return new ProcessInfo(
                Integer.toUnsignedLong((int) entries[at]),
                kind,
                bytes == MEMORY_UNKNOWN ? OptionalLong.empty() : OptionalLong.of(Math.ceilDiv(bytes, NvmlDevice.MIB)));
    }
}
