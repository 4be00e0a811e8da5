package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import org.jspecify.annotations.Nullable;

@JsonInclude(JsonInclude.Include.NON_DEFAULT)
@JsonIgnoreProperties(ignoreUnknown = true)
public record FreezeReport(
        @JsonPropertyDescription(
                "The ID of the request that this answers, or of the thaw. A frozen pod has none once its request is withdrawn.")
        @Nullable
        String id,

        @Required
        @JsonPropertyDescription(
                "Only a grant that is Frozen books no memory. Refused means that the pod runs as before, and Stuck that the driver cannot restore it.")
        State state,

        @JsonPropertyDescription("What is in the way.") @Nullable
        Reason reason,

        @JsonPropertyDescription("The same, in a sentence.") @Nullable
        String message,

        @JsonPropertyDescription("The frozen pod has tried to use its GPU.")
        boolean used) {

    public enum State {
        Freezing,
        Frozen,
        Thawing,
        Refused,
        Stuck,
        /** A newer release wrote a value that this one does not know. The grant counts as booked. */
        Unknown;

        @JsonCreator
        static State read(String name) {
            return StoredEnums.read(name, Unknown);
        }
    }

    public enum Reason {
        NotProven,
        ManagedMemory,
        UnsupportedProcess,
        NoHostMemory,
        Timeout,
        DriverError,
        JournalError,
        /** The grant does not fit on its GPUs, so the pod stays frozen. */
        NoRoom,
        /** A process has started on the GPU in the frozen pod, and could not be frozen. */
        NewProcess,
        /** A newer release wrote a value that this one does not know. It is never written. */
        Unknown;

        @JsonCreator
        static Reason read(String name) {
            return StoredEnums.read(name, Unknown);
        }
    }

    public boolean answers(FreezeRequest request) {
        return request.id().equals(id);
    }
}
