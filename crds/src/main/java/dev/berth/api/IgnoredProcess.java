package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import io.fabric8.generator.annotation.Required;
import org.jspecify.annotations.Nullable;

@JsonIgnoreProperties(ignoreUnknown = true)
public record IgnoredProcess(
        @Required @Min(0) @Max(1023) @JsonPropertyDescription("The GPU's index.")
        int gpu,

        @Required @Min(1) @Max(4_194_304) @JsonPropertyDescription("The PID on the node.")
        long pid) {

    public enum State {
        Applied,
        NotOnCard,
        Lapsed;

        @JsonCreator
        static State read(String name) {
            return StoredEnums.read(name, Lapsed);
        }
    }

    @JsonInclude(JsonInclude.Include.NON_NULL)
    @JsonIgnoreProperties(ignoreUnknown = true)
    public record Report(
            @JsonPropertyDescription("The GPU's index.") int gpu,

            @JsonPropertyDescription("The PID on the node.") long pid,

            @Required
            @JsonPropertyDescription(
                    "Applied: the process is ignored. NotOnCard: the PID was not there when the entry came. Lapsed: the process has gone. The last two are final.")
            State state,

            @JsonPropertyDescription(
                    "When the process started, in clock ticks since the boot, which tells it from a later one with its PID.")
            @Nullable
            Long startTicks) {

        public IgnoredProcess entry() {
            return new IgnoredProcess(gpu, pid);
        }

        public Report lapse() {
            return state == State.Applied ? new Report(gpu, pid, State.Lapsed, startTicks) : this;
        }
    }
}
