package dev.berth.api;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.berth.usage.UsageKey;
import dev.berth.usage.VramPeak;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a GpuNode showed at one moment. */
@JsonInclude(JsonInclude.Include.NON_EMPTY)
@JsonIgnoreProperties(ignoreUnknown = true)
public record UsageReading(
        @JsonPropertyDescription("When it was read.") String at,

        @JsonPropertyDescription("Each pod and each GPU. Their fields are Berth's own, and may change.")
        List<Meter> meters) {
    public UsageReading {
        meters = requireNonNullElse(meters, List.of());
    }

    /**
     * The reading of a pod, by its UID, or of a GPU, by its UUID. A GPU's figures are the part that belongs to no pod.
     */
    @JsonIgnoreProperties(ignoreUnknown = true)
    public record Meter(
            String id,
            UsageKey key,
            Holding holding,
            Counters counters,

            @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
            VramPeak vram,

            @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
            Lifetime lifetime) {
        public Meter with(Holding held, Counters counted) {
            return new Meter(id, key, held, counted, vram, lifetime);
        }
    }

    /**
     * What is held from this reading to the next. A GPU holds one whole GPU, from which its pods' parts are subtracted.
     */
    @JsonInclude(JsonInclude.Include.NON_DEFAULT)
    @JsonIgnoreProperties(ignoreUnknown = true)
    public record Holding(double gpus, long grantedMiB, long usedMiB, boolean hasProcess) {
        public static final Holding NONE = new Holding(0, 0, 0, false);
    }

    /** When a pod first had a process and when its grant ended, by the agent's clock. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    @JsonIgnoreProperties(ignoreUnknown = true)
    public record Lifetime(String startedAt, @Nullable String endedAt) {
        /** Returns how much of it lies between these two times. */
        public double secondsBetween(Instant from, Instant to) {
            long end = Math.min(
                    to.toEpochMilli(),
                    endedAt == null ? Long.MAX_VALUE : Instant.parse(endedAt).toEpochMilli());
            return Math.max(
                            0,
                            end
                                    - Math.max(
                                            from.toEpochMilli(),
                                            Instant.parse(startedAt).toEpochMilli()))
                    / 1000.0;
        }
    }

    /** The agent's running totals. */
    @JsonInclude(JsonInclude.Include.NON_DEFAULT)
    @JsonIgnoreProperties(ignoreUnknown = true)
    public record Counters(double joules, double processSeconds, double idleSeconds) {
        public static final Counters ZERO = new Counters(0, 0, 0);

        public Counters since(Counters before) {
            return new Counters(
                    Math.max(0, joules - before.joules),
                    Math.max(0, processSeconds - before.processSeconds),
                    Math.max(0, idleSeconds - before.idleSeconds));
        }
    }
}
