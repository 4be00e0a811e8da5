package dev.berth.api;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import com.fasterxml.jackson.databind.annotation.JsonDeserialize;
import io.fabric8.kubernetes.api.model.IntOrString;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

@JsonInclude(JsonInclude.Include.NON_EMPTY)
@JsonIgnoreProperties(ignoreUnknown = true)
@RecordBuilder
public record GpuNodeSpec(
        @JsonPropertyDescription("The grants proposed or in force, oldest first. Written by the operator.")
        List<Grant> grants,

        @JsonPropertyDescription(
                "The PowerPolicy that governs the node; absent if none matches. Written by the operator.")
        @Nullable
        String policyName,

        @JsonPropertyDescription("That policy's spec, or the defaults. Written by the operator.") @Nullable
        PowerPolicySpec policy,

        @JsonPropertyDescription(
                "A device plugin or a DRA driver hands out the node's GPUs, so Berth only watches them. Written by the operator.")
        boolean devicePlugin,

        @JsonPropertyDescription(
                "Unmanaged processes that do not block their GPU. An entry lapses with its process. Written by an administrator.")
        List<IgnoredProcess> ignoredProcesses,

        @JsonPropertyDescription("GPUs that take no new grants, by index or UUID. Written by an administrator.")
        @JsonDeserialize(contentUsing = WideIntOrString.class)
        List<IntOrString> cordonedGpus,

        @JsonPropertyDescription(
                "UUIDs of GPUs that are cordoned, and whose pods checkpoint and are queued again. Written by an administrator.")
        List<String> drainedGpus,

        @JsonPropertyDescription("Memory that is being cleared for waiting workloads. Written by the operator.")
        List<Nomination> nominations,

        @JsonPropertyDescription(
                "The GPU Operator is replacing the driver, so the pods leave and the agent closes it. Written by the operator.")
        @JsonInclude(JsonInclude.Include.NON_DEFAULT)
        boolean driverUpgrade,

        @JsonPropertyDescription("The pods whose GPU memory is to be kept in host memory. Written by the operator.")
        List<FreezeRequest> freezes) {

    public GpuNodeSpec {
        nominations = requireNonNullElse(nominations, List.of());
        freezes = requireNonNullElse(freezes, List.of());
        grants = requireNonNullElse(grants, List.of());
        ignoredProcesses = requireNonNullElse(ignoredProcesses, List.of());
        cordonedGpus = requireNonNullElse(cordonedGpus, List.of());
        drainedGpus = requireNonNullElse(drainedGpus, List.of());
    }

    /** The operator's fields alone. */
    public GpuNodeSpec(
            List<Grant> grants, @Nullable String policyName, @Nullable PowerPolicySpec policy, boolean devicePlugin) {
        this(grants, policyName, policy, devicePlugin, List.of(), List.of(), List.of(), List.of(), false, List.of());
    }

    public GpuNodeSpec withAdministratorsFieldsOf(GpuNodeSpec other) {
        return GpuNodeSpecBuilder.builder(this)
                .ignoredProcesses(other.ignoredProcesses)
                .cordonedGpus(other.cordonedGpus)
                .drainedGpus(other.drainedGpus)
                .build();
    }

    public GpuNodeSpec withNominations(List<Nomination> wanted) {
        return GpuNodeSpecBuilder.builder(this).nominations(wanted).build();
    }

    public GpuNodeSpec withFreezes(List<FreezeRequest> wanted) {
        return GpuNodeSpecBuilder.builder(this).freezes(wanted).build();
    }

    public Optional<FreezeRequest> freezeOf(String grantId) {
        return freezes.stream()
                .filter(request -> request.grantId().equals(grantId))
                .findFirst();
    }

    public GpuNodeSpec withDriverUpgrade(boolean underWay) {
        return GpuNodeSpecBuilder.builder(this).driverUpgrade(underWay).build();
    }

    /** Each of {@code cordonedGpus} and {@code drainedGpus} as text. */
    public List<String> cordonedNames() {
        return Stream.concat(
                        cordonedGpus.stream()
                                .map(gpu -> String.valueOf(gpu.getValue()).strip()),
                        drainedGpus.stream())
                .toList();
    }

    public PowerPolicySpec policyOrDefaults() {
        return requireNonNullElse(policy, PowerPolicySpec.DEFAULTS);
    }
}
