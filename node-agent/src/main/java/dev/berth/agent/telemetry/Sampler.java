package dev.berth.agent.telemetry;

import dev.berth.agent.gpu.ComputeMode;
import dev.berth.agent.gpu.DriverException;
import dev.berth.agent.gpu.DriverReading;
import dev.berth.agent.gpu.FaultReading;
import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.GpuDriver;
import dev.berth.agent.gpu.GpuReading;
import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.agent.gpu.QuickSample;
import dev.berth.agent.gpu.UnavailableReason;
import dev.berth.agent.host.HostProcesses;
import dev.berth.agent.host.ProcessIdentity;
import dev.berth.api.GpuStatus;
import dev.berth.api.PowerPolicySpec;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Takes the snapshots from which admission, the watchdog, power and CPU scheduling work. It remembers each GPU, so that
 * one that stops answering is still reported.
 */
public final class Sampler {
    private static final String UNKNOWN_MODEL = "unknown";

    private final GpuDriver driver;
    private final HostProcesses processes;
    private final PidResolver pids;
    private final Optional<TelemetryReader> telemetry;
    private List<GpuDevice> last = List.of();

    public Sampler(GpuDriver driver, HostProcesses processes, Optional<TelemetryReader> telemetry) {
        this.driver = driver;
        this.processes = processes;
        this.pids = new PidResolver(processes);
        this.telemetry = telemetry;
    }

    /** Starts from the GPUs that an earlier run of the agent reported in this boot, unless some are known already. */
    public void recall(List<GpuStatus> reported) {
        if (last.isEmpty()) {
            reported.forEach(gpu -> gpu.podProcesses().forEach(pids::recall));
            last = reported.stream()
                    .map(gpu -> new GpuDevice(
                            gpu.index(),
                            gpu.uuid(),
                            gpu.model(),
                            new GpuDevice.Memory(gpu.totalMiB(), gpu.usableMiB(), gpu.usedMiB()),
                            List.of(),
                            gpu.exclusiveProcess() ? ComputeMode.EXCLUSIVE_PROCESS : ComputeMode.DEFAULT,
                            FaultReading.NONE,
                            Optional.of(UnavailableReason.NVML_QUERY_FAILED)))
                    .toList();
        }
    }

    /** Reads the few figures that say whether a new snapshot is worth its cost. */
    public List<QuickSample> quickSample() {
        return driver.quickSample();
    }

    /** Reads each GPU's memory, processes and faults. */
    public GpuSnapshot takeSnapshot(long headroomMiB, Duration now) {
        GpuSnapshot snapshot;
        try {
            snapshot = toSnapshot(driver.read(), headroomMiB, now);
        } catch (DriverException e) {
            List<GpuDevice> gpus = last.stream()
                    .map(gpu -> gpu.failed(e.reason(), FaultReading.NONE))
                    .toList();
            snapshot = new GpuSnapshot(
                    Optional.empty(),
                    gpus,
                    false,
                    List.of(String.valueOf(e.getMessage())),
                    driver.takeXids(),
                    Map.of());
        }
        last = snapshot.gpus();
        // Until the driver has answered, the recalled processes may all still be there.
        if (snapshot.driverVersion().isPresent()) {
            pids.forgetAllBut(last.stream()
                    .flatMap(gpu -> gpu.processes().stream())
                    .map(process -> process.listed().pid())
                    .collect(Collectors.toSet()));
        }
        return snapshot;
    }

    /** Adds the GPUs' sensors and the activity of these pods to a snapshot. It is empty on a node without sensors. */
    public Optional<NodeSnapshot> addTelemetry(
            GpuSnapshot snapshot, Set<String> podUids, PowerPolicySpec.Mode mode, Duration now) {
        return telemetry.map(reader -> reader.read(snapshot, podUids, mode, now));
    }

    private GpuSnapshot toSnapshot(DriverReading reading, long headroomMiB, Duration now) {
        Map<String, GpuDevice> gpus = new HashMap<>();
        List<String> problems = new ArrayList<>();
        boolean complete = true;
        for (GpuReading gpu : reading.gpus()) {
            switch (gpu) {
                case GpuReading.Measured measured -> gpus.put(measured.uuid(), toDevice(measured, headroomMiB, now));
                case GpuReading.Failed failed -> {
                    lastKnown(failed).ifPresent(known -> gpus.putIfAbsent(known.uuid(), known));
                    if (failed.reason() != UnavailableReason.CLOSED_FOR_RESET) {
                        problems.add("GPU %s: %s".formatted(failed.index(), failed.detail()));
                    }
                    complete &= failed.uuid().isPresent();
                }
            }
        }
        List<GpuDevice> ordered = gpus.values().stream()
                .sorted(Comparator.comparingInt(GpuDevice::index).thenComparing(GpuDevice::uuid))
                .toList();
        return new GpuSnapshot(
                Optional.of(reading.driverVersion()),
                ordered,
                complete,
                problems,
                driver.takeXids(),
                reading.ages(),
                reading.links());
    }

    private GpuDevice toDevice(GpuReading.Measured gpu, long headroomMiB, Duration now) {
        return new GpuDevice(
                gpu.index(),
                gpu.uuid(),
                gpu.model(),
                new GpuDevice.Memory(gpu.totalMiB(), Math.max(0, gpu.usableMiB() - headroomMiB), gpu.usedMiB()),
                gpu.processes().stream()
                        .map(listed -> pids.resolve(listed, now))
                        .toList(),
                gpu.computeMode(),
                gpu.faults(),
                Optional.empty());
    }

    /** A lost GPU does not even give its UUID, so it is recognised by its index. */
    private Optional<GpuDevice> lastKnown(GpuReading.Failed failed) {
        return last.stream()
                .filter(gpu -> failed.uuid().map(gpu.uuid()::equals).orElse(gpu.index() == failed.index()))
                .findFirst()
                .map(gpu -> gpu.failed(failed.reason(), failed.faults()))
                .map(gpu -> gpu.processesKnown() ? withoutEndedProcesses(gpu) : gpu)
                .or(() -> failed.uuid()
                        .map(uuid -> new GpuDevice(
                                failed.index(),
                                uuid,
                                failed.model().orElse(UNKNOWN_MODEL),
                                new GpuDevice.Memory(0, 0, 0),
                                List.of(),
                                ComputeMode.DEFAULT,
                                failed.faults(),
                                Optional.of(failed.reason()))));
    }

    private GpuDevice withoutEndedProcesses(GpuDevice gpu) {
        return gpu.withProcesses(gpu.processes().stream()
                .filter(process -> process.identity()
                        .map(ProcessIdentity::id)
                        .filter(processes::isRunning)
                        .isPresent())
                .toList());
    }
}
