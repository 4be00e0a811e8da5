package dev.berth.sandbox.kubelet;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.cluster.Kubeconfig;
import dev.berth.sandbox.home.JsonFiles;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Fetches the objects that a pod refers to. */
record ApiObjects(KubernetesClient client, String namespace) implements ConfigSource {
    @Override
    public Map<String, byte[]> configMap(String name, @Nullable Boolean optional) {
        ConfigMap found =
                client.configMaps().inNamespace(namespace).withName(name).get();
        if (found == null) {
            return absent("configmap", name, optional);
        }
        Map<String, byte[]> data = decode(found.getBinaryData());
        found.getData().forEach((key, text) -> data.put(key, text.getBytes(StandardCharsets.UTF_8)));
        return data;
    }

    @Override
    public Map<String, byte[]> secret(String name, @Nullable Boolean optional) {
        Secret found = client.secrets().inNamespace(namespace).withName(name).get();
        return found == null ? absent("secret", name, optional) : decode(found.getData());
    }

    /** Stands in for the mounted token: a local process cannot reach the API server by its Service. */
    Path kubeconfigOf(Pod pod, Path administrators, Path file) {
        String account = pod.getSpec().getServiceAccountName();
        String token = client.serviceAccounts()
                .inNamespace(namespace)
                .withName(account)
                .tokenRequest()
                .getStatus()
                .getToken();
        try {
            return Kubeconfig.of(administrators).write(file, account, token);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    PersistentVolume volumeOf(String claimName) {
        return Optional.ofNullable(client.persistentVolumeClaims()
                        .inNamespace(namespace)
                        .withName(claimName)
                        .get())
                .map(claim -> claim.getSpec().getVolumeName())
                .map(name -> client.persistentVolumes().withName(name).get())
                .orElseThrow(() -> new SandboxException("persistentvolumeclaim \"" + claimName + "\" is not bound"));
    }

    private static Map<String, byte[]> decode(Map<String, String> encoded) {
        Map<String, byte[]> data = new HashMap<>();
        encoded.forEach((key, value) -> data.put(key, Base64.getDecoder().decode(value)));
        return data;
    }

    private static Map<String, byte[]> absent(String kind, String name, @Nullable Boolean optional) {
        if (!Boolean.TRUE.equals(optional)) {
            throw new SandboxException("%s \"%s\" not found".formatted(kind, name));
        }
        return Map.of();
    }

    String claimUid(String name) {
        return Optional.ofNullable(
                        client.raw("/apis/resource.k8s.io/v1/namespaces/" + namespace + "/resourceclaims/" + name))
                .map(text -> JsonFiles.parse(text, JsonNode.class)
                        .at("/metadata/uid")
                        .asText())
                .orElseThrow(() -> new SandboxException("the ResourceClaim " + name + " does not exist"));
    }
}
