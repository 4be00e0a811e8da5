package dev.berth.agent.telemetry;

import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.agent.gpu.PowerDriver;
import dev.berth.agent.host.PodCgroups;
import dev.berth.agent.host.SharedFolders;
import dev.berth.agent.telemetry.phase.PodActivity;
import dev.berth.api.PowerPolicySpec;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Reads what phase detection needs beside a GPU snapshot: the GPUs' sensors, and each pod's cgroup and files. */
public final class TelemetryReader {
    private final PowerDriver driver;
    private final PodCgroups cgroups;
    private final SharedFolders folders;
    private final InstantSource clock;
    private final Map<String, PodActivityReader> readers = new HashMap<>();

    public TelemetryReader(PowerDriver driver, PodCgroups cgroups, SharedFolders folders, InstantSource clock) {
        this.driver = driver;
        this.cgroups = cgroups;
        this.folders = folders;
        this.clock = clock;
    }

    /** Reads all GPUs, and those of the given pods that have a process on one. */
    public NodeSnapshot read(GpuSnapshot snapshot, Set<String> podUids, PowerPolicySpec.Mode mode, Duration now) {
        // Only an empty GPU shows whether its clock has a floor, so its clocks are read in every mode.
        Set<String> withClocks = snapshot.gpus().stream()
                .filter(gpu ->
                        mode != PowerPolicySpec.Mode.Observe || gpu.processes().isEmpty())
                .map(GpuDevice::uuid)
                .collect(Collectors.toSet());
        Set<String> uuids = snapshot.gpus().stream().map(GpuDevice::uuid).collect(Collectors.toSet());
        Set<String> onGpus = snapshot.gpus().stream()
                .flatMap(gpu -> gpu.processes().stream())
                .flatMap(process -> process.podUid().filter(podUids::contains).stream())
                .collect(Collectors.toSet());
        Map<String, PodActivity> pods = readPods(onGpus, mode == PowerPolicySpec.Mode.Adaptive, now);
        return new NodeSnapshot(now, snapshot, driver.readSensors(uuids, withClocks), pods);
    }

    private Map<String, PodActivity> readPods(Set<String> podUids, boolean withProgress, Duration now) {
        readers.keySet().retainAll(podUids);
        Map<String, Path> cgroupByPod = cgroups.find(podUids);
        Instant wallNow = clock.instant();
        Map<String, PodActivity> pods = new HashMap<>();
        for (String uid : podUids) {
            PodActivityReader reader = readers.computeIfAbsent(uid, _ -> new PodActivityReader(folders.of(uid)));
            pods.put(uid, reader.read(Optional.ofNullable(cgroupByPod.get(uid)), withProgress, now, wallNow));
        }
        return pods;
    }
}
