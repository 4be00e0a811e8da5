package dev.berth.agent.freeze.local;

import dev.berth.agent.host.PodCgroups;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Set;

/** Reads from {@code /proc} what the threads of a process are waiting for. */
record ThreadWaits(Path procRoot) {
    /** These are the numbers of the system call futex on arm64 and on x86-64. */
    private static final String FUTEX = "aarch64".equals(System.getProperty("os.arch")) ? "98" : "202";

    private static final int ADDRESS = 1;
    private static final int TIMEOUT = 4;

    /** Names each thread that runs, or that waits for a lock with no time-out. The driver's own threads are left out. */
    Set<String> of(long pid) {
        Set<String> waits = new HashSet<>();
        for (Path thread : PodCgroups.subfolders(procRoot.resolve(Long.toString(pid), "task"))) {
            String[] call = PodCgroups.read(thread.resolve("syscall")).strip().split(" ", -1);
            boolean locked = call.length > TIMEOUT && call[0].equals(FUTEX) && call[TIMEOUT].equals("0x0");
            if ((locked || call[0].equals("running"))
                    && !PodCgroups.read(thread.resolve("comm")).startsWith("cuda")) {
                waits.add(thread.getFileName() + " " + call[locked ? ADDRESS : 0]);
            }
        }
        return waits;
    }
}
