package dev.berth.agent.cpu.bpf;

import com.sun.jna.Native;
import dev.berth.agent.cpu.CpuBoost;
import dev.berth.agent.cpu.SchedulerCounts;
import dev.berth.agent.cpu.SchedulerCounts.Count;
import dev.berth.agent.cpu.SchedulerCounts.Waits;
import dev.berth.api.MlPhase;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.BitSet;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Encodes and decodes the structures that bpf/src/contract.h declares. */
final class BpfLayout {
    /** The BPF program numbers these from 1, and uses 0 for a task that belongs to no GPU pod. */
    private static final List<MlPhase> PHASES = List.of(
            MlPhase.Idle,
            MlPhase.DataLoading,
            MlPhase.GpuCompute,
            MlPhase.NcclCollective,
            MlPhase.OptimizerStep,
            MlPhase.Unknown);

    private static final int MAX_CPUS = 1024;
    private static final int WAITS_AT = Count.values().length;
    private static final int WAITED_AT = WAITS_AT + PHASES.size() + 1;
    private static final int COUNTER_WORDS = WAITED_AT + PHASES.size() + 1;
    private static final int REASON_BYTES = 128;
    private static final int MESSAGE_BYTES = 512;

    static final int MAX_PODS = 1024;
    static final int MAX_PROCESSES = 8192;
    static final int COUNTERS_BYTES = COUNTER_WORDS * Long.BYTES;
    static final int ENDING_BYTES = Long.BYTES + REASON_BYTES + MESSAGE_BYTES;

    private BpfLayout() {}

    static ByteBuffer pod(long cgroupId) {
        return buffer(Long.BYTES).putLong(cgroupId).rewind();
    }

    static ByteBuffer process(long cgroupId, long pid) {
        return buffer(2 * Long.BYTES).putLong(cgroupId).putLong(pid).rewind();
    }

    static ByteBuffer treatment(CpuBoost boost, boolean launcher) {
        return buffer(3 * Integer.BYTES)
                .putInt(PHASES.indexOf(boost.phase()) + 1)
                .putInt(boost.factor())
                .putInt(launcher ? 1 : 0)
                .rewind();
    }

    static ByteBuffer cpus(BitSet cpus) {
        ByteBuffer mask = buffer(MAX_CPUS / Byte.SIZE);
        mask.asLongBuffer().put(cpus.get(0, MAX_CPUS).toLongArray());
        return mask;
    }

    /** Adds up the counters, of which each CPU has its own copy. */
    static SchedulerCounts counts(ByteBuffer copies, Map<String, Waits> longWaits) {
        long[] sums = new long[COUNTER_WORDS];
        for (int word = 0; copies.hasRemaining(); word++) {
            sums[word % COUNTER_WORDS] += copies.getLong();
        }
        Map<Count, Long> counts = new EnumMap<>(Count.class);
        int at = 0;
        for (Count count : Count.values()) {
            counts.put(count, sums[at++]);
        }
        Map<MlPhase, Waits> waits = new EnumMap<>(MlPhase.class);
        PHASES.forEach(phase -> waits.put(phase, waits(sums, PHASES.indexOf(phase) + 1)));
        return new SchedulerCounts(counts, waits, waits(sums, 0), longWaits);
    }

    static Optional<String> ending(ByteBuffer ending) {
        if (ending.getLong() == 0) {
            return Optional.empty();
        }
        String reason = text(ending, REASON_BYTES);
        String message = text(ending, MESSAGE_BYTES);
        return Optional.of(message.isEmpty() ? reason : reason + " (" + message + ")");
    }

    private static Waits waits(long[] sums, int phase) {
        return new Waits(sums[WAITS_AT + phase], Duration.ofNanos(sums[WAITED_AT + phase]));
    }

    private static String text(ByteBuffer from, int length) {
        byte[] bytes = new byte[length];
        from.get(bytes);
        return Native.toString(bytes, StandardCharsets.UTF_8).strip();
    }

    private static ByteBuffer buffer(int bytes) {
        return ByteBuffer.allocate(bytes).order(ByteOrder.nativeOrder());
    }
}
