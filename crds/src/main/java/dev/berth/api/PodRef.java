package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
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

    public String qualifiedName() {
        return namespace + "/" + name;
    }
}
