package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonClassDescription;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.Version;

@Group(Names.GROUP)
@Version(Names.VERSION)
@Plural("clustergpuusages")
@JsonClassDescription(
        "What the whole cluster used on one day in UTC. It is named after the day, as in 2027-01-31. The operator writes it.")
public final class ClusterGpuUsage extends CustomResource<ClusterGpuUsageSpec, Void> {
    /** A label on this and on a GpuUsage, with the last day that it covers as a number, such as 20270131. */
    public static final String LAST_DAY_LABEL = "berth.dev/last-day";
}
