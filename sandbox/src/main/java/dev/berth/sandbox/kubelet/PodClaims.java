package dev.berth.sandbox.kubelet;

import dev.berth.api.Names;
import dev.berth.dra.Claim;
import dev.berth.dra.Device;
import dev.berth.sandbox.home.NodeDir;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Has a pod's claim of Berth's prepared before its first container, and unprepared after its last. */
final class PodClaims {
    private final DraPlugins plugins;
    private final NodeDir node;
    private final ApiObjects objects;
    private @Nullable Claim claim;
    private List<Device> devices = List.of();

    PodClaims(DraPlugins plugins, NodeDir node, ApiObjects objects) {
        this.plugins = plugins;
        this.node = node;
        this.objects = objects;
    }

    /** The agents of a {@code --light} sandbox have no plugin, so a container with no process does without. */
    CdiEdits editsFor(Pod pod, Container container) {
        Optional<String> name = pod.getSpec().getResourceClaims().stream()
                .filter(each -> each.getName().equals(Names.CLAIM))
                .map(each -> each.getResourceClaimName())
                .findFirst();
        if (name.isEmpty() || (container.getCommand().isEmpty() && !plugins.hasPlugin(node))) {
            return CdiEdits.NONE;
        }
        if (devices.isEmpty()) {
            claim = Claim.newBuilder()
                    .setNamespace(pod.getMetadata().getNamespace())
                    .setName(name.get())
                    .setUid(objects.claimUid(name.get()))
                    .build();
            devices = plugins.prepare(node, claim);
        }
        return CdiEdits.of(
                node,
                container.getResources().getClaims().stream()
                        .filter(used -> used.getName().equals(Names.CLAIM))
                        .flatMap(used -> devices.stream()
                                .filter(device -> device.getRequestNamesCount() == 0
                                        || device.getRequestNamesList().contains(used.getRequest())))
                        .flatMap(device -> device.getCdiDeviceIdsList().stream())
                        .toList());
    }

    /** Throws {@link SandboxException} while the plugin does not answer. */
    void unprepare() {
        if (claim != null) {
            plugins.unprepare(node, claim);
            claim = null;
        }
    }
}
