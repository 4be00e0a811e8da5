package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonClassDescription;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.Version;

@Group(Names.GROUP)
@Version(Names.VERSION)
@Plural("gpunodehistories")
@JsonClassDescription(
        "What must outlive the GpuNode of the same name: its cordons, its energy, and how far its usage has been recorded. The operator writes it.")
public final class GpuNodeHistory extends CustomResource<GpuNodeHistorySpec, Void> {
    /** The name of the history into which those of long removed nodes are merged. */
    public static final String REMOVED_NODES = "removed-nodes.berth.dev";
}
