package dev.berth.cli.dashboard;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.annotation.JsonDeserialize;
import com.fasterxml.jackson.databind.node.MissingNode;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;

/** Any of Berth's objects, left as JSON, so that the page shows the states and reasons of a newer Berth as they are. */
@JsonIgnoreProperties(ignoreUnknown = true)
@JsonDeserialize // Without this, the client library would choose a class by the kind.
record WatchedObject(ObjectMeta metadata, JsonNode spec, JsonNode status) implements HasMetadata {
    WatchedObject {
        spec = requireNonNullElse(spec, MissingNode.getInstance());
        status = requireNonNullElse(status, MissingNode.getInstance());
    }

    @Override
    public ObjectMeta getMetadata() {
        return metadata;
    }

    @Override
    public void setMetadata(ObjectMeta replacement) {
        throw new UnsupportedOperationException();
    }

    /** The page has no use for the version. */
    @Override
    public void setApiVersion(String version) {}
}
