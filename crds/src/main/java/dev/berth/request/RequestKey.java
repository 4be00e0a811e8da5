package dev.berth.request;

import java.util.EnumMap;
import java.util.Map;

/** The parts of a request, each with its pod annotation and its GpuWorkload field. */
public enum RequestKey {
    VRAM("vram", "vram"),
    GPUS("gpus", "gpus"),
    PRIORITY("priority", "priority"),
    SHARING("sharing", "sharing"),
    GPU_MODELS("gpu-models", "gpuModels"),
    PREEMPTIBLE("preemptible", "preemptible"),
    CHECKPOINT_SIGNAL("checkpoint-signal", "checkpoint.signal"),
    CHECKPOINT_GRACE("checkpoint-grace", "checkpoint.grace"),
    CONTAINERS("containers", "containers"),
    ENFORCE("enforce", "enforce"),
    ON_PREEMPT("on-preempt", "onPreempt"),
    IDLE_TIMEOUT("idle-timeout", "idleTimeout");

    public static final String PREFIX = "berth.dev/";

    private final String annotation;
    private final String field;

    RequestKey(String annotation, String field) {
        this.annotation = PREFIX + annotation;
        this.field = "spec." + field;
    }

    public String annotation() {
        return annotation;
    }

    public String field() {
        return field;
    }

    /** Whether a pod with these annotations is Berth's. */
    public static boolean requested(Map<String, String> annotations) {
        return annotations.containsKey(VRAM.annotation) || annotations.containsKey(GPUS.annotation);
    }

    /** The request's text, picked out of a pod's annotations. */
    public static Map<RequestKey, String> read(Map<String, String> annotations) {
        Map<RequestKey, String> values = new EnumMap<>(RequestKey.class);
        for (RequestKey key : values()) {
            String value = annotations.get(key.annotation);
            if (value != null) {
                values.put(key, value);
            }
        }
        return values;
    }
}
