package dev.berth.agent.guest;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** One running workload of load.c, and what it has counted. */
final class Load implements AutoCloseable {
    private static final AtomicInteger STARTED = new AtomicInteger();
    private static final int CPUS_AT = 3;
    private static final int WAKE_UPS_AT = CPUS_AT + 8;
    private static final int KEPT_WAKE_UPS = 16384;

    private final Process process;
    private final LongBuffer result;

    Load(Path cgroup, int cpuMask, String kind) {
        Path file = Guest.SCRATCH.resolve("load-" + STARTED.incrementAndGet());
        try (FileChannel channel = FileChannel.open(
                file, StandardOpenOption.CREATE_NEW, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            result = channel.map(FileChannel.MapMode.READ_WRITE, 0, (WAKE_UPS_AT + KEPT_WAKE_UPS) * Long.BYTES)
                    .order(ByteOrder.nativeOrder())
                    .asLongBuffer();
            process = new ProcessBuilder(
                            System.getProperty("berth.load"),
                            cgroup.toString(),
                            Integer.toHexString(cpuMask),
                            file.toString(),
                            kind)
                    .inheritIO()
                    .start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        Guest.await(
                kind + " to start",
                () -> !process.isAlive()
                        || Guest.read(cgroup.resolve("cgroup.procs")).lines().anyMatch(String.valueOf(pid())::equals));
        assertThat(process.isAlive()).as(kind + " runs").isTrue();
    }

    long pid() {
        return process.pid();
    }

    long work() {
        return result.get(0);
    }

    long steps() {
        return result.get(1);
    }

    long wakeUps() {
        return result.get(2);
    }

    long workOn(int cpuMask) {
        return IntStream.range(0, 8)
                .filter(cpu -> (cpuMask >> cpu & 1) == 1)
                .mapToLong(cpu -> result.get(CPUS_AT + cpu))
                .sum();
    }

    /** How late it woke, at this percentile of its wake-ups after the first {@code skipped}. */
    double wakeUpMs(long skipped, double percentile) {
        long last = wakeUps();
        long[] sorted = LongStream.range(Math.max(skipped, last - KEPT_WAKE_UPS), last)
                .map(each -> result.get(WAKE_UPS_AT + (int) (each % KEPT_WAKE_UPS)))
                .sorted()
                .toArray();
        return sorted[(int) Math.ceil(percentile / 100 * sorted.length) - 1] / 1e6;
    }

    /** The kernel's own count for its main thread: nanoseconds on a CPU, nanoseconds waiting for one, turns. */
    long[] schedstat() {
        return Stream.of(Guest.read(Path.of("/proc/" + pid() + "/schedstat")).split(" "))
                .mapToLong(Long::parseLong)
                .toArray();
    }

    @Override
    public void close() {
        process.destroyForcibly();
        Guest.await("a workload to end", () -> !process.isAlive());
    }
}
