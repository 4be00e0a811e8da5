package dev.berth.agent.freeze;

import dev.berth.agent.host.ProcessId;
import dev.berth.api.FreezeReport;
import dev.berth.api.FreezeRequest;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * What one sync knows of a pod that is to be frozen or thawed.
 *
 * @param leaving the pod has ended or is being deleted
 * @param signalled a checkpoint or an eviction is requested, for which the pod must run
 * @param onGpu its processes that the driver lists
 * @param held what those hold
 * @param readingAge how many syncs ago the oldest reading of its GPUs was started; empty if one does not answer
 * @param obstacle why the processes in {@code onGpu} cannot be frozen
 * @param thawRefusal why it does not fit, given the MiB that its restore takes on each GPU
 * @param published the report that the stored status holds, if no write is under way
 */
record PodFacts(
        Optional<FreezeRequest> request,
        boolean leaving,
        boolean signalled,
        List<ProcessId> onGpu,
        List<FreezeHost.Held> held,
        OptionalInt readingAge,
        Supplier<Optional<FreezeProblem>> obstacle,
        Function<Map<String, Long>, Optional<String>> thawRefusal,
        Optional<FreezeReport> published,
        boolean waitsInCap,
        Duration now) {}
