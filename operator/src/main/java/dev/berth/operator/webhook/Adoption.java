package dev.berth.operator.webhook;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.berth.request.InvalidValueException;
import dev.berth.request.RequestKey;
import dev.berth.request.Text;
import dev.berth.request.Vram;
import io.fabric8.kubernetes.api.model.Quantity;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToLongFunction;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Rewrites a pod that asks for its GPU in the device plugin's, HAMi's, KAI's or Volcano's words into one of Berth's. */
final class Adoption {
    private static final List<String> COUNTS = List.of("nvidia.com/gpu", "volcano.sh/vgpu-number");
    private static final List<String> MEBIBYTES = List.of("nvidia.com/gpumem", "volcano.sh/vgpu-memory");
    private static final List<String> PERCENTS =
            List.of("nvidia.com/gpumem-percentage", "volcano.sh/vgpu-memory-percentage");
    private static final List<String> UNENFORCED =
            List.of("nvidia.com/gpucores", "nvidia.com/priority", "volcano.sh/vgpu-cores");
    private static final Pattern IGNORED_ANNOTATION = Pattern.compile(
            "nvidia\\.com/(nouse-gputype|(no)?use-gpuuuid|numa-bind|vgpu-mode)|hami\\.io/.*-policy|volcano\\.sh/vgpu-mode");

    private final ObjectNode pod;
    private final JsonNode annotations;
    private final List<String> warnings = new ArrayList<>();

    private Adoption(ObjectNode pod) {
        this.pod = pod;
        this.annotations = pod.at("/metadata/annotations");
    }

    /**
     * Changes the pod, unless it asks for no GPU or already asks Berth.
     *
     * @return what Berth cannot honour
     * @throws InvalidValueException if the request cannot be read
     */
    static List<String> apply(ObjectNode pod) {
        Adoption adoption = new Adoption(pod);
        if (!adoption.annotations.has(RequestKey.VRAM.annotation())
                && !adoption.annotations.has(RequestKey.GPUS.annotation())) {
            adoption.run();
        }
        return adoption.warnings;
    }

    private void run() {
        Optional<String> unknown = containers()
                .flatMap(container -> container.at("/resources/limits").propertyStream())
                .map(Map.Entry::getKey)
                .filter(name -> name.startsWith("nvidia.com/mig-") || name.startsWith("nvidia.com/gpu."))
                .findFirst();
        if (unknown.isPresent()) {
            warnings.add("Berth does not serve " + unknown.get() + ", so the pod is left to the device plugin.");
            return;
        }
        Map<RequestKey, String> request =
                annotations.has("gpu-memory") || annotations.has("gpu-fraction") ? fromKai() : fromLimits();
        if (request.isEmpty()) {
            return;
        }
        if (annotations.has("nvidia.com/use-gputype")) {
            request.put(
                    RequestKey.GPU_MODELS,
                    annotations.path("nvidia.com/use-gputype").asText());
        }
        annotations
                .propertyStream()
                .map(Map.Entry::getKey)
                .filter(IGNORED_ANNOTATION.asMatchPredicate())
                .forEach(key -> warnings.add("Berth ignores the annotation " + key + "."));
        UNENFORCED.stream()
                .filter(name -> containers().anyMatch(container -> limit(container, List.of(name)) > 0))
                .forEach(name -> warnings.add("Berth shares memory, not compute, and ignores " + name + "."));
        containers()
                .flatMap(container -> Stream.of(container.at("/resources/limits"), container.at("/resources/requests")))
                .filter(JsonNode::isObject)
                .forEach(amounts ->
                        Stream.of(COUNTS, MEBIBYTES, PERCENTS, UNENFORCED).forEach(((ObjectNode) amounts)::remove));
        resetScheduler();
        ObjectNode written = pod.withObject("/metadata/annotations");
        request.forEach((key, value) -> written.putIfAbsent(key.annotation(), TextNode.valueOf(value)));
    }

    private Map<RequestKey, String> fromKai() {
        Map<RequestKey, String> request = new EnumMap<>(RequestKey.class);
        if (annotations.has("gpu-memory")) {
            request.put(
                    RequestKey.VRAM, annotation("gpu-memory", "[1-9]\\d{0,6}", "a number of MiB, such as 4096") + "Mi");
        } else {
            BigDecimal fraction = new BigDecimal(annotation(
                    "gpu-fraction", "0?\\.\\d*[1-9]\\d*|1(\\.0*)?", "a fraction above 0 and up to 1, such as 0.5"));
            request.put(
                    RequestKey.VRAM,
                    new Vram.Percent(Math.max(1, fraction.movePointRight(6).longValue())).text());
        }
        if (annotations.has("gpu-fraction-num-devices")) {
            request.put(
                    RequestKey.GPUS,
                    annotation("gpu-fraction-num-devices", "[1-9]\\d?", "a number of cards, such as 2"));
        }
        if (annotations.has("gpu-fraction-container-name")) {
            request.put(
                    RequestKey.CONTAINERS,
                    annotations.path("gpu-fraction-container-name").asText());
        }
        return request;
    }

    private Map<RequestKey, String> fromLimits() {
        List<JsonNode> users =
                containers().filter(container -> cards(container) > 0).toList();
        Map<RequestKey, String> request = new EnumMap<>(RequestKey.class);
        if (users.isEmpty()) {
            return request;
        }
        request.put(
                RequestKey.CONTAINERS,
                users.stream().map(container -> container.path("name").asText()).collect(Collectors.joining(",")));
        boolean allMebibytes = users.stream().allMatch(container -> limit(container, MEBIBYTES) > 0);
        if (allMebibytes || users.stream().allMatch(container -> limit(container, PERCENTS) > 0)) {
            List<String> unit = allMebibytes ? MEBIBYTES : PERCENTS;
            request.put(RequestKey.VRAM, need(container -> limit(container, unit)) + (allMebibytes ? "Mi" : "%"));
            request.put(
                    RequestKey.GPUS,
                    Long.toString(
                            users.stream().mapToLong(Adoption::cards).max().orElseThrow()));
        } else {
            request.put(RequestKey.GPUS, Long.toString(need(Adoption::cards)));
            if (users.stream().anyMatch(container -> limit(container, MEBIBYTES) + limit(container, PERCENTS) > 0)) {
                warnings.add("The containers ask for GPU memory in different ways, so the pod gets whole cards.");
            }
        }
        if (users.size() > 1) {
            warnings.add("The containers " + request.get(RequestKey.CONTAINERS)
                    + " share one grant, and each sees all of the pod's GPUs.");
        }
        return request;
    }

    /** The larger of the init peak and the containers plus sidecars. */
    private long need(ToLongFunction<JsonNode> amount) {
        long sidecars = 0;
        long peak = 0;
        for (JsonNode init : pod.at("/spec/initContainers")) {
            peak = Math.max(peak, sidecars + amount.applyAsLong(init));
            sidecars += init.path("restartPolicy").asText().equals("Always") ? amount.applyAsLong(init) : 0;
        }
        return Math.max(
                peak,
                sidecars
                        + pod.at("/spec/containers")
                                .valueStream()
                                .mapToLong(amount)
                                .sum());
    }

    private void resetScheduler() {
        String scheduler = pod.at("/spec/schedulerName").asText();
        if (!scheduler.isEmpty() && !scheduler.equals("default-scheduler")) {
            pod.withObject("/spec").put("schedulerName", "default-scheduler");
            warnings.add("The default scheduler takes the place of " + Text.quote(scheduler)
                    + ", whose queues and gang scheduling no longer apply.");
        }
    }

    private String annotation(String key, String pattern, String expected) {
        String text = annotations.path(key).asText().strip();
        if (text.length() > 30 || !text.matches(pattern)) {
            throw new InvalidValueException(key + ": " + Text.quote(text) + " is not " + expected);
        }
        return text;
    }

    private Stream<JsonNode> containers() {
        return PodCheck.containersOf(pod.path("spec"));
    }

    /** Memory with no count means one card. */
    private static long cards(JsonNode container) {
        return Math.max(limit(container, COUNTS), limit(container, MEBIBYTES) + limit(container, PERCENTS) > 0 ? 1 : 0);
    }

    /** The API server respells quantities, so that 80000 arrives as 80k. */
    private static long limit(JsonNode container, List<String> names) {
        for (String name : names) {
            JsonNode value = container.at("/resources/limits").path(name);
            if (!value.isMissingNode()) {
                BigDecimal amount = new Quantity(value.asText()).getNumericalAmount();
                if (amount.compareTo(BigDecimal.valueOf(1 << 20)) >= 0
                        || amount.stripTrailingZeros().scale() > 0) {
                    throw new InvalidValueException(name + ": " + Text.quote(value.asText())
                            + " is not a plain whole number; write memory in MiB with no unit, such as 4096");
                }
                return amount.longValue();
            }
        }
        return 0;
    }
}
