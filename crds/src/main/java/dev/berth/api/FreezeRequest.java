package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;

/** The operator's wish that a pod be frozen. The agent thaws the pod once the wish is withdrawn and the grant fits. */
@JsonIgnoreProperties(ignoreUnknown = true)
public record FreezeRequest(
        @Required @JsonPropertyDescription("Never reused.") String id,

        @Required @JsonPropertyDescription("The grant whose memory is released.")
        String grantId,

        @Required @JsonPropertyDescription("Why the pod is frozen.")
        DisruptionCause cause,

        @Required @JsonPropertyDescription("The same, in a sentence.")
        String detail,

        @JsonPropertyDescription(
                "The pod has been frozen, so its memory may have gone to others. It then stays frozen after a reboot too.")
        boolean released,

        @JsonPropertyDescription(
                "The host memory that the preemptor requests on this node, for which the freeze must leave room.")
        long preemptorMemoryMiB) {
    public FreezeRequest release() {
        return new FreezeRequest(id, grantId, cause, detail, true, preemptorMemoryMiB);
    }
}
