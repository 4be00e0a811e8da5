package dev.berth.usage;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.berth.api.Alarm;

/** What a workload was granted on one GPU, the most that it held there, and the request that would suit it. */
@JsonInclude(JsonInclude.Include.NON_DEFAULT)
@JsonIgnoreProperties(ignoreUnknown = true)
public record VramPeak(
        @JsonPropertyDescription("The grant on one GPU.") long grantedMiB,

        @JsonPropertyDescription("The most that was held on one GPU.")
        long peakMiB,

        @JsonPropertyDescription("A request that would have been enough; absent until memory has been held.")
        long suggestedMiB) {
    public static final VramPeak NONE = new VramPeak(0, 0, 0);

    private static final long ROUND_MIB = 256;

    /** Returns a quarter more than is needed, rounded up, but no more than the limit. */
    public static long withHeadroom(long neededMiB, long limitMiB) {
        return Math.min(limitMiB, Math.ceilDiv(neededMiB + neededMiB / 4, ROUND_MIB) * ROUND_MIB);
    }

    /**
     * Suggests a request for a peak. A pod that stayed within its grant is never told to ask for more, because many
     * programs fill whatever they are given.
     */
    public static VramPeak of(long grantedMiB, long peakMiB, long usableMiB) {
        long limitMiB = peakMiB > Alarm.toleratedMiB(grantedMiB) ? Math.max(grantedMiB, usableMiB) : grantedMiB;
        return new VramPeak(grantedMiB, peakMiB, withHeadroom(peakMiB, limitMiB));
    }

    public VramPeak max(VramPeak other) {
        return new VramPeak(
                Math.max(grantedMiB, other.grantedMiB),
                Math.max(peakMiB, other.peakMiB),
                Math.max(suggestedMiB, other.suggestedMiB));
    }
}
