package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import org.jspecify.annotations.Nullable;

@JsonInclude(JsonInclude.Include.NON_NULL)
@JsonIgnoreProperties(ignoreUnknown = true)
public record Alarm(
        @Required
        @JsonPropertyDescription("Never reused. The pod's berth.dev/displacement and its checkpoint repeat it.")
        String id,

        @Required
        @JsonPropertyDescription(
                "MemoryPressure: the pod gets an emergency checkpoint and may stay. VramOverrun: it is to be evicted. GpuFailed: its GPU is dead.")
        DisruptionCause cause,

        @Required @JsonPropertyDescription("The same, in sentences.")
        String detail,

        @JsonPropertyDescription(
                "The least time before the GPU fills that has been forecast; absent if it does not fill.")
        @Nullable
        Long secondsToFull) {

    private static final long TOLERANCE_PERCENT = 2;
    private static final long LEAST_TOLERANCE_MIB = 64;

    /** Whether the pod must leave, as opposed to only checkpoint. */
    public boolean endsPod() {
        return cause == DisruptionCause.VramOverrun || cause == DisruptionCause.GpuFailed;
    }

    /** Whether this use is past the grant and its tolerance. */
    public static boolean isOverrun(long usedMiB, long grantMiB) {
        return usedMiB > toleratedMiB(grantMiB);
    }

    /** The most that a pod with this grant may hold. */
    public static long toleratedMiB(long grantMiB) {
        return grantMiB + Math.max(LEAST_TOLERANCE_MIB, grantMiB * TOLERANCE_PERCENT / 100);
    }
}
