package dev.berth.api;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.kubernetes.api.model.Condition;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.util.List;
import org.jspecify.annotations.Nullable;

@JsonInclude(JsonInclude.Include.NON_EMPTY)
@JsonIgnoreProperties(ignoreUnknown = true)
@RecordBuilder
public record GpuNodeStatus(
        @JsonPropertyDescription("The boot of the node that this status belongs to.") @Nullable
        String bootId,

        @JsonPropertyDescription("The version of NVIDIA's driver.") @Nullable
        String driverVersion,

        @JsonPropertyDescription("The GPUs.") List<GpuStatus> gpus,

        @JsonPropertyDescription(
                "The agent's ledger: an answer to each grant of the spec, and each accepted grant whose pod or processes are still there.")
        List<GrantAnswer> grants,

        @JsonPropertyDescription(
                "What works on this node, and why not. Ready: the agent reads the GPUs. Sharing: it takes grants. EntriesValid: the administrator's entries name what is there. PowerControl: clocks and limits are as the policy asks. CpuScheduler: the one that the policy asks for is in force.")
        List<Condition> conditions,

        @JsonPropertyDescription("The generation of the spec that the agent has answered.")
        long observedGeneration,

        @JsonPropertyDescription("What became of each entry of spec.ignoredProcesses.")
        List<IgnoredProcess.Report> ignoredProcesses,

        @JsonPropertyDescription("While spec.devicePlugin is true: the pods that hold GPUs without a grant.")
        List<UnmanagedPod> unmanagedPods,

        @JsonPropertyDescription(
                "The phase and the energy of each pod of grants and unmanagedPods, and of the latest that have ended.")
        List<PodUsage> pods,

        @JsonPropertyDescription("The GPUs' energy, by policy and namespace.")
        List<EnergyAccount> energy,

        @JsonPropertyDescription("How the latest pods ended, oldest first.")
        List<PodExit> exits,

        @JsonPropertyDescription("The figures that kubectl get shows.") @Nullable
        GpuNodeSummary summary) {

    public static final String READY = "Ready";
    public static final String SHARING = "Sharing";
    public static final String ENTRIES_VALID = "EntriesValid";
    public static final String POWER_CONTROL = "PowerControl";
    public static final String CPU_SCHEDULER = "CpuScheduler";
    public static final String CAP_PROVEN = "CapProven";
    public static final String FREEZE_PROVEN = "FreezeProven";
    public static final GpuNodeStatus NONE = GpuNodeStatusBuilder.builder().build();

    public GpuNodeStatus {
        exits = requireNonNullElse(exits, List.of());
        pods = requireNonNullElse(pods, List.of());
        unmanagedPods = requireNonNullElse(unmanagedPods, List.of());
        energy = requireNonNullElse(energy, List.of());
        ignoredProcesses = requireNonNullElse(ignoredProcesses, List.of());
        gpus = requireNonNullElse(gpus, List.of());
        grants = requireNonNullElse(grants, List.of());
        conditions = requireNonNullElse(conditions, List.of());
    }

    public GpuNodeStatus withGrants(List<GrantAnswer> answers) {
        return GpuNodeStatusBuilder.builder(this).grants(answers).build();
    }

    public GpuNodeStatus withUnmanagedPods(List<UnmanagedPod> found) {
        return GpuNodeStatusBuilder.builder(this).unmanagedPods(found).build();
    }

    public GpuNodeStatus withExits(List<PodExit> latest) {
        return GpuNodeStatusBuilder.builder(this).exits(latest).build();
    }
}
