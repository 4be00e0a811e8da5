package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.annotation.JsonDeserialize;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.berth.request.GpuRequest;
import dev.berth.request.RequestKey;
import dev.berth.request.RequestParser;
import io.fabric8.generator.annotation.Default;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import io.fabric8.kubernetes.api.model.IntOrString;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The fields stay as they were typed, and the template as raw JSON, so that no stored object can fail to load.
 * {@link #request} hands them to the parser that reads annotations too.
 */
@JsonInclude(JsonInclude.Include.NON_NULL)
@JsonIgnoreProperties(ignoreUnknown = true)
public record GpuWorkloadSpec(
        @JsonPropertyDescription(
                "Memory on each GPU, the CUDA context included: a size such as 10Gi or 8000Mi, or a share of the GPU's usable memory such as 50%, rounded down and fixed when granted. Default: the whole GPU.")
        @Nullable
        @JsonDeserialize(using = WideIntOrString.class)
        IntOrString vram,

        @JsonPropertyDescription("The number of GPUs, all on one node.")
        @Default("1")
        @Min(1)
        @Max(RequestParser.MAX_GPUS)
        @Nullable
        Long gpus,

        @JsonPropertyDescription(
                "Higher goes first, and may preempt lower. Default: the pod's PriorityClass value, else 0.")
        @Min(Integer.MIN_VALUE)
        @Max(Integer.MAX_VALUE)
        @Nullable
        Long priority,

        @JsonPropertyDescription(
                "Shared or Exclusive. Exclusive books the whole GPU, and vram is then the least that the GPU must offer. Default: Shared with vram, else Exclusive.")
        @Nullable
        String sharing,

        @JsonPropertyDescription(
                "Acceptable models, comma-separated or as a list, such as A100,H100. Whole words are compared: A10 is not A100. A name after ~ may be part of a word, and a name after ! is excluded. Default: any.")
        @Nullable
        JsonNode gpuModels,

        @JsonPropertyDescription(
                "true or false: whether it may be preempted for a higher priority. Default: true, but false for a pod that nothing would create again and that cannot be frozen.")
        @Nullable
        JsonNode preemptible,

        @JsonPropertyDescription("How the job is asked to save its work before it is stopped.") @Nullable
        Checkpoint checkpoint,

        @JsonPropertyDescription(
                "The containers that see the GPU and share the grant, comma-separated or as a list. Default: those with an nvidia.com/gpu limit, else the default container, else the first that is neither injected nor a well-known proxy.")
        @Nullable
        JsonNode containers,

        @JsonPropertyDescription(
                "true or false: whether allocations past the grant are refused. With false, only the watchdog holds the pod to its grant. Default: true.")
        @Nullable
        JsonNode enforce,

        @JsonPropertyDescription(
                "Evict, or Freeze: its GPU memory moves into host memory, and its processes go on later. Default: Evict.")
        @Nullable
        String onPreempt,

        @JsonPropertyDescription(
                "After this long with no GPU work, such as 30m, it yields to any waiter if it is preemptible. Default: its GpuQueue's, else never.")
        @Nullable
        @JsonDeserialize(using = WideIntOrString.class)
        IntOrString idleTimeout,

        @JsonPropertyDescription(
                "While true, the workload checkpoints, gives up its GPU and has no pod, or is frozen if onPreempt is Freeze. It keeps its place in the queue.")
        @Default("false")
        @Nullable
        Boolean suspend,

        @JsonPropertyDescription(
                "The pod to run: a pod template, with metadata and spec. Its restartPolicy defaults to Never. Required, except in a mirror.")
        @Nullable
        JsonNode template) {

    @JsonInclude(JsonInclude.Include.NON_NULL)
    @JsonIgnoreProperties(ignoreUnknown = true)
    public record Checkpoint(
            @JsonPropertyDescription(
                    "The signal that asks for a checkpoint, such as SIGUSR1. Default: none, and no signal is ever sent.")
            @Nullable
            @JsonDeserialize(using = WideIntOrString.class)
            IntOrString signal,

            @JsonPropertyDescription(
                    "The longest wait for the checkpoint, such as 30s or 2m. The operator caps it. Default: 30s.")
            @Nullable
            @JsonDeserialize(using = WideIntOrString.class)
            IntOrString grace) {}

    /** The spec of a mirror, from a pod's checked request. */
    public static GpuWorkloadSpec of(Map<RequestKey, String> request) {
        Function<RequestKey, Optional<String>> text = key -> Optional.ofNullable(request.get(key));
        GpuRequest parsed = RequestParser.parse(request, RequestKey::annotation);
        Checkpoint checkpoint = new Checkpoint(
                text.apply(RequestKey.CHECKPOINT_SIGNAL).map(IntOrString::new).orElse(null),
                text.apply(RequestKey.CHECKPOINT_GRACE).map(IntOrString::new).orElse(null));
        return new GpuWorkloadSpec(
                text.apply(RequestKey.VRAM).map(IntOrString::new).orElse(null),
                (long) parsed.gpus(),
                parsed.priority().map(Long::valueOf).orElse(null),
                request.get(RequestKey.SHARING),
                text.apply(RequestKey.GPU_MODELS).map(TextNode::valueOf).orElse(null),
                parsed.preemptible().map(JsonNodeFactory.instance::booleanNode).orElse(null),
                checkpoint.equals(new Checkpoint(null, null)) ? null : checkpoint,
                text.apply(RequestKey.CONTAINERS).map(TextNode::valueOf).orElse(null),
                text.apply(RequestKey.ENFORCE)
                        .map(_ -> JsonNodeFactory.instance.booleanNode(parsed.enforce()))
                        .orElse(null),
                text.apply(RequestKey.ON_PREEMPT)
                        .map(_ -> parsed.freezes() ? "Freeze" : "Evict")
                        .orElse(null),
                text.apply(RequestKey.IDLE_TIMEOUT).map(IntOrString::new).orElse(null),
                false,
                null);
    }

    /** The request as the text that annotations would hold. */
    public Map<RequestKey, String> request() {
        Map<RequestKey, String> request = new EnumMap<>(RequestKey.class);
        BiConsumer<RequestKey, @Nullable Object> put =
                (key, value) -> text(value).ifPresent(text -> request.put(key, text));
        put.accept(RequestKey.VRAM, vram);
        put.accept(RequestKey.GPUS, gpus == null ? Long.valueOf(1) : gpus);
        put.accept(RequestKey.PRIORITY, priority);
        put.accept(RequestKey.SHARING, sharing);
        put.accept(RequestKey.GPU_MODELS, gpuModels);
        put.accept(RequestKey.PREEMPTIBLE, preemptible);
        put.accept(RequestKey.CONTAINERS, containers);
        put.accept(RequestKey.ENFORCE, enforce);
        put.accept(RequestKey.ON_PREEMPT, onPreempt);
        put.accept(RequestKey.IDLE_TIMEOUT, idleTimeout);
        if (checkpoint != null) {
            put.accept(RequestKey.CHECKPOINT_SIGNAL, checkpoint.signal());
            put.accept(RequestKey.CHECKPOINT_GRACE, checkpoint.grace());
        }
        return request;
    }

    public boolean suspended() {
        return Boolean.TRUE.equals(suspend);
    }

    private static Optional<String> text(@Nullable Object value) {
        return switch (value) {
            case null -> Optional.empty();
            case IntOrString either -> text(either.getValue());
            case ArrayNode list ->
                Optional.of(list.valueStream()
                                .map(item -> text(item).orElse(""))
                                .collect(Collectors.joining(",")))
                        .filter(_ -> !list.isEmpty());
            case JsonNode node when node.isNull() -> Optional.empty();
            case JsonNode node when node.isValueNode() -> Optional.of(node.asText());
            default -> Optional.of(value.toString());
        };
    }
}
