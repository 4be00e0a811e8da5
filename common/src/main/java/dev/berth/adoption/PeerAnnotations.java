package dev.berth.adoption;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.request.GpuModels;
import dev.berth.request.InvalidValueException;
import dev.berth.request.RequestKey;
import dev.berth.request.RequestParser;
import dev.berth.request.Text;
import dev.berth.request.Vram;
import java.math.BigDecimal;
import java.util.EnumMap;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Translates the annotations of KAI, HAMi and Volcano into parts of a request. */
final class PeerAnnotations {
    private static final String USE_TYPE = "nvidia.com/use-gputype";
    private static final String AVOID_TYPE = "nvidia.com/nouse-gputype";

    private PeerAnnotations() {}

    /** KAI's request, which is empty if the pod makes none. */
    static Map<RequestKey, String> kaiRequest(JsonNode annotations) {
        Map<RequestKey, String> request = new EnumMap<>(RequestKey.class);
        if (annotations.has("gpu-memory")) {
            request.put(
                    RequestKey.VRAM,
                    read(annotations, "gpu-memory", "[1-9]\\d{0,6}", "a number of MiB, such as 4096") + "Mi");
        } else if (annotations.has("gpu-fraction")) {
            BigDecimal fraction = new BigDecimal(read(
                    annotations,
                    "gpu-fraction",
                    "0?\\.\\d*[1-9]\\d*|1(\\.0*)?",
                    "a fraction above 0 and up to 1, such as 0.5"));
            request.put(
                    RequestKey.VRAM,
                    new Vram.Percent(Math.max(1, fraction.movePointRight(6).longValue())).text());
        } else {
            return request;
        }
        if (annotations.has("gpu-fraction-num-devices")) {
            request.put(
                    RequestKey.GPUS,
                    read(annotations, "gpu-fraction-num-devices", "[1-9]\\d?", "a number of GPUs, such as 2"));
        }
        if (annotations.has("gpu-fraction-container-name")) {
            request.put(
                    RequestKey.CONTAINERS,
                    annotations.path("gpu-fraction-container-name").asText());
        }
        return request;
    }

    /** The models that HAMi and Volcano are told to use and to avoid, which they look for anywhere in a product's name. */
    static GpuModels models(JsonNode annotations) {
        String list = Stream.concat(
                        names(annotations, USE_TYPE).map(name -> GpuModels.PART + name),
                        names(annotations, AVOID_TYPE).map(name -> GpuModels.EXCLUDE + GpuModels.PART + name))
                .collect(Collectors.joining(","));
        return list.isEmpty()
                ? GpuModels.ANY
                : RequestParser.parse(Map.of(RequestKey.GPU_MODELS, list), _ -> USE_TYPE + " and " + AVOID_TYPE)
                        .models();
    }

    private static Stream<String> names(JsonNode annotations, String key) {
        return Stream.of(annotations.path(key).asText().split(","))
                .map(name -> name.replaceAll("[^A-Za-z0-9._-]+", " ")
                        .replaceFirst("^[ ._-]+", "")
                        .strip())
                .filter(name -> !name.isEmpty());
    }

    private static String read(JsonNode annotations, String key, String pattern, String expected) {
        String text = annotations.path(key).asText().strip();
        if (text.length() > 30 || !text.matches(pattern)) {
            throw new InvalidValueException(key + ": " + Text.quote(text) + " is not " + expected);
        }
        return text;
    }
}
