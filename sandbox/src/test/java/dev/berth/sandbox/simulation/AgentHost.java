package dev.berth.sandbox.simulation;

import dev.berth.agent.gpu.DriverReading;
import dev.berth.agent.gpu.GpuDriver;
import dev.berth.agent.gpu.GpuReading;
import dev.berth.agent.gpu.ProcessInfo;
import dev.berth.agent.gpu.QuickSample;
import dev.berth.agent.host.FileStamp;
import dev.berth.agent.host.HostProcesses;
import dev.berth.agent.host.PodCgroup;
import dev.berth.agent.host.PodFiles;
import dev.berth.agent.host.ProcessId;
import dev.berth.agent.host.ProcessStat;
import dev.berth.request.CheckpointSignal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** A machine as one run of its agent sees it: the GPU driver, the processes and the pods' files. */
final class AgentHost implements GpuDriver, HostProcesses, PodFiles {
    private final World world;
    private final Machine machine;
    private final Connection agent;

    AgentHost(World world, Machine machine, Connection agent) {
        this.world = world;
        this.machine = machine;
        this.agent = agent;
    }

    @Override
    public DriverReading read() {
        return new DriverReading(
                "580.0",
                IntStream.range(0, machine.gpus.size()).mapToObj(this::measure).toList());
    }

    @Override
    public List<QuickSample> quickSample() {
        return machine.gpus.stream()
                .map(gpu -> new QuickSample(usedMiB(gpu), OptionalInt.empty(), OptionalDouble.empty()))
                .toList();
    }

    private GpuReading measure(int index) {
        String gpu = machine.gpus.get(index);
        List<ProcessInfo> processes = new ArrayList<>();
        machine.programsOn(gpu).forEach(program -> processes.add(process(program.pid, program.usedMiB)));
        if (machine.unmanagedMiB.containsKey(gpu)) {
            processes.add(process(index + 1, machine.unmanagedMiB.get(gpu)));
        }
        return new GpuReading.Measured(index, gpu, "Tesla T4", Machine.GPU_MIB, 0, usedMiB(gpu), processes);
    }

    private long usedMiB(String gpu) {
        return Machine.GPU_MIB - machine.freeMiB(gpu);
    }

    private static ProcessInfo process(long pid, long usedMiB) {
        return new ProcessInfo(pid, ProcessInfo.Kind.Compute, OptionalLong.of(usedMiB));
    }

    /** The PIDs from 1 to the number of GPUs are those of the unmanaged processes. */
    @Override
    public Optional<ProcessStat> stat(long pid) {
        boolean exists = pid <= machine.gpus.size() || running(pid).isPresent();
        return exists ? Optional.of(new ProcessStat("python", pid, false)) : Optional.empty();
    }

    @Override
    public Optional<PodCgroup> cgroup(long pid) {
        return running(pid).map(program -> new PodCgroup(program.pod.latest.uid(), Optional.empty()));
    }

    @Override
    public boolean catches(long pid, CheckpointSignal signal) {
        return running(pid).filter(Program::catchesSignal).isPresent();
    }

    @Override
    public boolean signal(ProcessId process, String podUid, CheckpointSignal signal) {
        // An agent that has crashed in the middle of a pass does none of the rest.
        Optional<Program> target =
                running(process.pid()).filter(program -> program.catchesSignal() && !agent.isClosed());
        target.ifPresent(program -> program.signal(agent));
        return target.isPresent();
    }

    private Optional<Program> running(long pid) {
        return machine.programs.stream()
                .filter(program -> program.pid == pid && program.isRunning())
                .findFirst();
    }

    @Override
    public Optional<FileStamp> stamp(String podUid, String name) {
        return Optional.ofNullable(stamps(podUid, name).get(name));
    }

    @Override
    public Map<String, FileStamp> stamps(String podUid, String prefix) {
        Map<String, FileStamp> stamps = new TreeMap<>();
        world.pod(podUid)
                .filter(pod -> !pod.removed)
                .ifPresent(pod -> pod.files.forEach((name, touchedAt) -> {
                    if (name.startsWith(prefix)) {
                        stamps.put(name, new FileStamp(Timeline.instantAt(touchedAt), name));
                    }
                }));
        return stamps;
    }

    @Override
    public void create(String podUid, String name) {
        world.pod(podUid)
                .filter(_ -> !agent.isClosed())
                .ifPresent(pod -> pod.files.putIfAbsent(name, world.time.now()));
    }
}
