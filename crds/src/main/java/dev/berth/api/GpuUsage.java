package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonClassDescription;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.Version;

@Group(Names.GROUP)
@Version(Names.VERSION)
@Plural("gpuusages")
@JsonClassDescription(
        "A copy of one namespace's rows of one month, for that namespace's users. It is named after the month, as in 2027-01. The operator writes it.")
public final class GpuUsage extends CustomResource<GpuUsageSpec, Void> implements Namespaced {}
