package dev.berth.sandbox.hardware;

import dev.berth.sandbox.home.Disk;
import dev.berth.sandbox.home.NodeDir;
import dev.berth.sandbox.process.ProcStat;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.stream.Collectors;

/** A cgroup v2 folder under a node's {@code /sys}, whose CPU counters follow real processes. */
public final class Cgroup {
    private static final long MICROS_PER_TICK = 10_000;
    private static final String PRESSURE = """
            some avg10=0.00 avg60=0.00 avg300=0.00 total=%1$s
            full avg10=0.00 avg60=0.00 avg300=0.00 total=%1$s
            """;

    private record Acted(long cpuMicros, long ioWaitMicros) {}

    private final Path folder;
    private final Map<String, String> written = new HashMap<>();
    private final Map<Long, Acted> actedByPid = new HashMap<>();
    private final NodeDir node;
    private List<Long> pids = List.of();
    private long userTicks;
    private long systemTicks;

    public Cgroup(NodeDir node, String path, long cpuWeight) {
        this.node = node;
        folder = node.sys().resolve("fs/cgroup" + path);
        put("cpu.weight", cpuWeight + "\n");
        put("cpu.pressure", PRESSURE.formatted(0));
        update(List.of(), List.of());
    }

    /** As in the kernel, a cgroup lists only its direct members but counts the time of all that are below it. */
    public void update(List<ProcStat> direct, List<ProcStat> below) {
        put("cgroup.procs", direct.stream().map(member -> member.pid() + "\n").collect(Collectors.joining()));
        // The counters never fall, though a process that ends may take its ticks with it.
        userTicks = Math.max(
                userTicks, below.stream().mapToLong(ProcStat::userTicks).sum());
        systemTicks = Math.max(
                systemTicks, below.stream().mapToLong(ProcStat::systemTicks).sum());
        pids = below.stream().map(ProcStat::pid).toList();
        refreshCounters();
    }

    /** Adds the CPU time and the I/O wait that {@code berth-sim} only acts. */
    public void refreshCounters() {
        for (long pid : pids) {
            Path file = node.proc().resolve(pid + "/acted");
            try {
                if (Files.exists(file)) {
                    String[] micros = Files.readString(file).strip().split(" ", 2);
                    actedByPid.put(pid, new Acted(Long.parseLong(micros[0]), Long.parseLong(micros[1])));
                }
            } catch (IOException _) {
                // The process has just ended, and its last figures stand.
            }
        }
        long userMicros = userTicks * MICROS_PER_TICK
                + actedByPid.values().stream().mapToLong(Acted::cpuMicros).sum();
        put(
                "io.pressure",
                PRESSURE.formatted(actedByPid.values().stream()
                        .mapToLong(Acted::ioWaitMicros)
                        .sum()));
        put("cpu.stat", """
                usage_usec %s
                user_usec %s
                system_usec %s
                nr_periods 0
                nr_throttled 0
                throttled_usec 0
                """.formatted(
                        userMicros + systemTicks * MICROS_PER_TICK, userMicros, systemTicks * MICROS_PER_TICK));
    }

    /** Simulated jobs take almost no host memory, so the cgroup always reads as empty. */
    public void limitMemory(OptionalLong bytes) {
        put("memory.max", (bytes.isPresent() ? Long.toString(bytes.getAsLong()) : "max") + "\n");
        put("memory.current", "0\n");
    }

    public void remove() {
        Disk.delete(folder);
    }

    private void put(String name, String text) {
        if (!text.equals(written.put(name, text))) {
            Disk.write(folder.resolve(name), text);
        }
    }
}
