package dev.berth.operator.cache;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonIncludeProperties;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.NodeStatus;
import io.fabric8.kubernetes.api.model.Volume;
import java.util.Map;

/** The large parts of pods and nodes that no record needs. The operator's client skips them without parsing them. */
public final class UnreadFields {
    public static final Map<Class<?>, Class<?>> MIX_INS =
            Map.of(Container.class, OfContainer.class, Volume.class, OfVolume.class, NodeStatus.class, OfNode.class);

    @JsonIncludeProperties({"name", "resources", "ports", "restartPolicy", "lifecycle"})
    private interface OfContainer {}

    @JsonIncludeProperties({"name", "persistentVolumeClaim", "ephemeral"})
    private interface OfVolume {}

    @JsonIgnoreProperties("images")
    private interface OfNode {}

    private UnreadFields() {}
}
