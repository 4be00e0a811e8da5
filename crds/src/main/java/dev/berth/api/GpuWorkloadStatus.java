package dev.berth.api;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import io.fabric8.kubernetes.api.model.Condition;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

@JsonInclude(JsonInclude.Include.NON_EMPTY)
@JsonIgnoreProperties(ignoreUnknown = true)
@RecordBuilder
public record GpuWorkloadStatus(
        @JsonPropertyDescription(
                "The workload's state. Rejected means that no GPU in the cluster could hold it even empty; it is Queued again when such a GPU appears.")
        @Nullable
        WorkloadState state,

        @JsonPropertyDescription("The reason for the state, in one word.") @Nullable
        String reason,

        @JsonPropertyDescription("The reason in a sentence, such as what the workload waits for or who preempted it.")
        @Nullable
        String message,

        @JsonPropertyDescription("The priority in force.") @Nullable
        Integer priority,

        @JsonPropertyDescription("The gang that its pod belongs to, if any.") @Nullable
        String gang,

        @JsonPropertyDescription("The GpuQueue that its namespace is in, if any.") @Nullable
        String queue,

        @JsonPropertyDescription(
                "While it is Queued: its place among the waiting pods of its queue, counted from 1. In a long queue it is renewed when it is off by 1%.")
        @Nullable
        Integer queuePosition,

        @JsonPropertyDescription(
                "While it waits: the time from which its age in the queue counts. A replacement pod inherits it.")
        @Nullable
        String queuedAt,

        @JsonPropertyDescription(
                "While it is among the first 50 in the queue and waits for memory: the GPU that is nearest to having room.")
        @Nullable
        NearestGpu nearestGpu,

        @JsonPropertyDescription("The memory asked of each GPU.") @Nullable
        String vram,

        @JsonPropertyDescription("The name of the latest pod.") @Nullable
        String podName,

        @JsonPropertyDescription("The UID of that pod, once it exists.") @Nullable
        String podUid,

        @JsonPropertyDescription("Counts the pods made from the template.")
        int attempt,

        @JsonPropertyDescription("Identifies the spec that the latest pod was made from.") @Nullable
        String specHash,

        @JsonPropertyDescription("The node that the pod is pinned to.") @Nullable
        String node,

        @JsonPropertyDescription("UUIDs of the granted GPUs.")
        List<String> gpus,

        @JsonPropertyDescription("Memory that the pod's processes hold, over all its GPUs.") @Nullable
        Long vramUsedMiB,

        @JsonPropertyDescription("What holds the pod to its grant: Driver, Library or Watchdog.") @Nullable
        Enforcement enforcement,

        @JsonPropertyDescription(
                "The most memory that any of its pods has held on one GPU, since its spec last changed.")
        @Nullable
        Long peakVramMiB,

        @JsonPropertyDescription("A request that would have been enough so far, with some headroom.") @Nullable
        String suggestedVram,

        @JsonPropertyDescription("Since when its pod has done no GPU work, once that has lasted 10 s.") @Nullable
        String idleSince,

        @JsonPropertyDescription("How often it has been preempted.")
        int preemptions,

        @JsonPropertyDescription("Who preempted it last, in a sentence. It stays after the work runs again.") @Nullable
        String lastPreemption,

        @JsonPropertyDescription("The latest eviction. It is kept until the work runs again.") @Nullable
        Eviction displaced,

        @JsonPropertyDescription("The latest checkpoint that the annotation berth.dev/checkpoint-request asked for.")
        @Nullable
        RequestedCheckpoint checkpoint,

        @JsonPropertyDescription("Admitted, Running and Finished.")
        List<Condition> conditions,

        @JsonPropertyDescription("The generation that this status describes.") @Nullable
        Long observedGeneration,

        @JsonPropertyDescription("What its pod is doing on its GPUs.") @Nullable
        MlPhase mlPhase,

        @JsonPropertyDescription(
                "Its share of its GPUs' energy, over all its pods. Renewed once a minute, and with any other change.")
        @Nullable
        Double energyJoules,

        @JsonPropertyDescription("Its time in each phase, over all its pods.")
        Map<String, Double> phaseSeconds,

        @JsonPropertyDescription("What mode Adaptive has measured for its latest pod.") @Nullable
        AdaptiveResult adaptive,

        @JsonPropertyDescription("The part of the totals that is the latest pod's.") @Nullable
        Metered metered) {

    public static final GpuWorkloadStatus NONE =
            GpuWorkloadStatusBuilder.builder().build();

    public GpuWorkloadStatus {
        gpus = requireNonNullElse(gpus, List.of());
        conditions = requireNonNullElse(conditions, List.of());
        phaseSeconds = requireNonNullElse(phaseSeconds, Map.of());
    }

    public GpuWorkloadStatus withUsage(
            @Nullable MlPhase phase,
            @Nullable Double joules,
            Map<String, Double> seconds,
            @Nullable AdaptiveResult result,
            @Nullable Metered latest) {
        return GpuWorkloadStatusBuilder.builder(this)
                .mlPhase(phase)
                .energyJoules(joules)
                .phaseSeconds(seconds)
                .adaptive(result)
                .metered(latest)
                .build();
    }

    /** A pod's figures as last added to the totals, so that only their growth is added next. */
    @JsonInclude(JsonInclude.Include.NON_EMPTY)
    @JsonIgnoreProperties(ignoreUnknown = true)
    public record Metered(
            @Required @JsonPropertyDescription("The pod.") String podUid,
            @Required @JsonPropertyDescription("Its node.") String node,

            @JsonPropertyDescription("Identifies the spec that it was made from.") @Nullable
            String specHash,

            @JsonPropertyDescription("Its energy.") double energyJoules,

            @JsonPropertyDescription("Its time in each phase.")
            Map<String, Double> phaseSeconds,

            @Required @JsonPropertyDescription("When these were added.")
            String at) {

        public Metered {
            phaseSeconds = requireNonNullElse(phaseSeconds, Map.of());
        }
    }

    /** The record of an eviction, which outlives the evicted pod. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    @JsonIgnoreProperties(ignoreUnknown = true)
    public record Eviction(
            @Required @JsonPropertyDescription("The pod that was evicted.")
            String podUid,

            @Required @JsonPropertyDescription("Why it was evicted.")
            DisruptionCause cause,

            @Required @JsonPropertyDescription("The same, in a sentence.")
            String detail,

            @JsonPropertyDescription("The UID of that pod's controller.") @Nullable
            String owner,

            @Required @JsonPropertyDescription("The age that its replacement inherits.")
            String queuedAt,

            @JsonPropertyDescription("The Job that was kept from counting that pod's end.") @Nullable
            String job,

            @JsonPropertyDescription("In a mirror, until a replacement pod has taken the evicted pod's place.")
            @Nullable
            Vacancy vacancy) {}

    /** The place in the queue that an evicted pod leaves to its controller's next pod. */
    @JsonIgnoreProperties(ignoreUnknown = true)
    public record Vacancy(
            @Required @JsonPropertyDescription("The UID of the workload's first pod.")
            String workload,

            @Required
            @JsonPropertyDescription(
                    "Which pods may take it: the namespace and the controller's UID, with a Job's index or a StatefulSet's pod name.")
            String slot,

            @JsonPropertyDescription("A Job's failure counts for the pod's index, by the annotation that holds each.")
            Map<String, Integer> indexFailures) {
        public Vacancy {
            indexFailures = requireNonNullElse(indexFailures, Map.of());
        }
    }
}
