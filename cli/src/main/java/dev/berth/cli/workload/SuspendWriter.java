package dev.berth.cli.workload;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.Names;
import dev.berth.api.WorkloadState;
import dev.berth.cli.kube.BerthClient;
import dev.berth.cli.model.CliException;
import dev.berth.cli.model.WorkloadView;
import dev.berth.cli.text.Json;
import dev.berth.request.GpuRequest;
import dev.berth.request.RequestKey;
import java.util.List;
import java.util.Optional;

/** Sets or clears {@code spec.suspend}, for the commands and for the dashboard's buttons. */
public final class SuspendWriter {
    private SuspendWriter() {}

    /** Says why this workload can be neither suspended nor resumed, if that is so. */
    public static Optional<String> refusal(WorkloadView workload) {
        if (workload.mirror() && workload.request().filter(GpuRequest::freezes).isEmpty()) {
            return Optional.of(workload.name()
                    + " only mirrors a pod; suspend or scale the pod's own controller, such as its Job or Deployment, or start the pod with "
                    + RequestKey.ON_PREEMPT.annotation() + ": Freeze");
        }
        if (workload.state().finished()) {
            return Optional.of(workload.name() + " has already " + workload.state()
                    + "; start it anew with kubectl berth run or kubectl apply");
        }
        return Optional.empty();
    }

    /** Every workload is checked before any is changed. */
    public static void write(BerthClient cluster, List<WorkloadView> workloads, boolean suspend) {
        workloads.forEach(workload -> refusal(workload).ifPresent(why -> {
            throw new CliException(why);
        }));
        workloads.forEach(workload -> cluster.api().merge(BerthClient.path(workload), patch(workload, suspend)));
    }

    private static JsonNode patch(WorkloadView workload, boolean suspend) {
        ObjectNode patch = Json.object();
        patch.putObject("spec").put("suspend", suspend);
        if (!suspend
                && workload.state() == WorkloadState.Frozen
                && workload.status().idleSince() != null) {
            patch.withObject("/metadata/annotations")
                    .put(Names.RESUME_REQUEST, workload.status().idleSince());
        }
        return patch;
    }
}
