package dev.berth.sandbox.process;

import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.home.Disk;
import java.nio.file.Path;
import java.time.Instant;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What the kernel says of a process at one moment. An MB is a million bytes. */
public record ProcessSample(Instant at, double cpuSeconds, double rssMb, double peakRssMb, int threads, int openFiles) {
    private static final double TICKS_PER_SECOND = 100;
    private static final double MB_PER_KIB = 1024 / 1e6;

    public static ProcessSample of(long pid) {
        ProcStat stat = ProcStat.of(pid).orElseThrow(() -> new SandboxException("the process " + pid + " has ended"));
        Path folder = Path.of("/proc/" + pid);
        String status = Disk.read(folder.resolve("status"));
        return new ProcessSample(
                Instant.now(),
                (stat.userTicks() + stat.systemTicks()) / TICKS_PER_SECOND,
                field(status, "VmRSS") * MB_PER_KIB,
                field(status, "VmHWM") * MB_PER_KIB,
                field(status, "Threads"),
                Disk.list(folder.resolve("fd")).size());
    }

    private static int field(String status, String name) {
        Matcher line = Pattern.compile("(?m)^" + name + ":\\s+(\\d+)").matcher(status);
        if (!line.find()) {
            throw new SandboxException("a process's status in /proc has no " + name);
        }
        return Integer.parseInt(line.group(1));
    }
}
