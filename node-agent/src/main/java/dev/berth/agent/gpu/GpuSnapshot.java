package dev.berth.agent.gpu;

import dev.berth.agent.host.ProcessId;
import dev.berth.agent.host.ProcessIdentity;
import dev.berth.api.GpuLink;
import dev.berth.api.GrantAnswer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What the sampler found on all GPUs. It never changes.
 *
 * @param driverVersion empty if the driver did not answer
 * @param complete every GPU gave its UUID, so a GPU that is not listed is not on this node
 * @param problems a line for each query that failed
 * @param xids the XIDs that have come since the previous snapshot
 * @param ages for each GPU's UUID, how many snapshots ago its reading was started
 * @param links for each GPU's UUID, its link to each GPU by index. It is empty where all pairs are alike
 */
public record GpuSnapshot(
        Optional<String> driverVersion,
        List<GpuDevice> gpus,
        boolean complete,
        List<String> problems,
        List<XidEvent> xids,
        Map<String, Integer> ages,
        Map<String, List<GpuLink>> links) {

    /** Makes a snapshot of GPUs whose links are not known. */
    public GpuSnapshot(
            Optional<String> driverVersion,
            List<GpuDevice> gpus,
            boolean complete,
            List<String> problems,
            List<XidEvent> xids,
            Map<String, Integer> ages) {
        this(driverVersion, gpus, complete, problems, xids, ages, Map.of());
    }

    public Optional<GpuDevice> gpu(String uuid) {
        for (GpuDevice gpu : gpus) {
            if (gpu.uuid().equals(uuid)) {
                return Optional.of(gpu);
            }
        }
        return Optional.empty();
    }

    /** Returns 0 if the GPU was read for this snapshot, and more if it was slow or busy. */
    public int ageOf(String uuid) {
        return ages.getOrDefault(uuid, 0);
    }

    /** Returns whether every GPU has answered for this snapshot. */
    public boolean isFullyMeasured() {
        return problems.isEmpty() && gpus.stream().allMatch(gpu -> gpu.measured() && ageOf(gpu.uuid()) == 0);
    }

    public GpuSnapshot withGpus(List<GpuDevice> replaced) {
        return new GpuSnapshot(driverVersion, replaced, complete, problems, xids, ages, links);
    }

    /** Returns the pod's processes, also on GPUs that it was not given. A process comes once for each of its GPUs. */
    public Stream<GpuProcess> processesOf(GrantAnswer booking) {
        List<GpuProcess> found = new ArrayList<>();
        for (GpuDevice gpu : gpus) {
            found.addAll(gpu.processesOf(booking.pod().uid()));
        }
        return found.stream();
    }

    /** Returns each of the pod's processes once. Some may have ended since the snapshot. */
    public List<ProcessId> processIdsOf(GrantAnswer booking) {
        return processesOf(booking)
                .flatMap(process -> process.identity().stream())
                .map(ProcessIdentity::id)
                .distinct()
                .toList();
    }

    /** Returns whether this snapshot lists all the processes on the booking's GPUs. */
    public boolean covers(GrantAnswer booking) {
        return booking.gpus().stream()
                .allMatch(use -> gpu(use.uuid()).map(GpuDevice::processesKnown).orElse(complete));
    }
}
