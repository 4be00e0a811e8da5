package dev.berth.sandbox.simulation;

import dev.berth.agent.freeze.FreezeHost;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A node's hardware: its GPUs, and the processes that hold memory on them. */
final class Machine {
    static final int GPU_MIB = 16_384;

    final String name;
    final List<String> gpus;
    /** Those that run, and those that have ended and whose memory the driver has yet to free. */
    final List<Program> programs = new ArrayList<>();
    /** The memory of the unmanaged process on each GPU that has one. */
    final Map<String, Integer> unmanagedMiB = new TreeMap<>();

    /** The agent's journal of frozen pods, by grant ID. */
    final Map<String, FreezeHost.JournalEntry> journal = new TreeMap<>();

    boolean up = true;
    int boots;
    /** When its agent last started, or the end of time while the agent is down. */
    long agentStartedAt = Long.MAX_VALUE;

    private long lastPid = 1000;

    Machine(String name, int gpuCount) {
        this.name = name;
        this.gpus = IntStream.range(0, gpuCount)
                .mapToObj(index -> "GPU-" + name + "-" + index)
                .toList();
    }

    long nextPid() {
        return ++lastPid;
    }

    Stream<Program> programsOn(String gpu) {
        return programs.stream().filter(program -> program.usedMiB > 0 && program.pod.gpus.contains(gpu));
    }

    int freeMiB(String gpu) {
        return GPU_MIB
                - unmanagedMiB.getOrDefault(gpu, 0)
                - programsOn(gpu).mapToInt(program -> program.usedMiB).sum();
    }

    void powerOff() {
        up = false;
        boots++;
        for (Program program : List.copyOf(programs)) {
            program.kill();
            program.usedMiB = 0;
        }
        unmanagedMiB.clear();
        journal.clear();
    }
}
