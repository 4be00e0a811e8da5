package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import java.nio.charset.StandardCharsets;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

@JsonInclude(JsonInclude.Include.NON_NULL)
@JsonIgnoreProperties(ignoreUnknown = true)
public record PodRef(
        @Required @JsonPropertyDescription("Its namespace.") String namespace,
        @Required @JsonPropertyDescription("Its name.") String name,
        @Required @JsonPropertyDescription("Its UID.") String uid,

        @JsonPropertyDescription(
                "The UID of its controller, whose replacement pod waits until this one has left the GPU.")
        @Nullable
        String owner) {

    private static final int LONGEST_UID = 64;

    /** A pod's author can write any text as its owner's UID, and every GpuNode that names the pod would repeat it. */
    public PodRef {
        if (owner != null && owner.length() > LONGEST_UID) {
            owner = UUID.nameUUIDFromBytes(owner.getBytes(StandardCharsets.UTF_8))
                    .toString();
        }
    }

    public String qualifiedName() {
        return namespace + "/" + name;
    }
}
