package dev.berth.adoption;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.request.Text;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * The container that gets the GPU of a pod which does not name one.
 *
 * @param guessed the pod's author wrote several containers, and named no default among them
 */
public record ApplicationContainer(String name, boolean guessed) {
    private static final String DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container";

    /** Tools write these into the manifest itself, often in the first place. */
    private static final Set<String> PROXIES = Set.of(
            "istio-proxy",
            "linkerd-proxy",
            "envoy",
            "envoy-sidecar",
            "consul-dataplane",
            "kuma-sidecar",
            "daprd",
            "vault-agent",
            "queue-proxy",
            "oauth-proxy",
            "oauth2-proxy",
            "kube-rbac-proxy",
            "cloud-sql-proxy");

    /** Empty if the pod has no containers. */
    public static Optional<ApplicationContainer> of(JsonNode pod) {
        List<String> all = pod.at("/spec/containers")
                .valueStream()
                .map(container -> container.path("name").asText())
                .toList();
        String named = pod.at("/metadata/annotations").path(DEFAULT_CONTAINER).asText();
        if (all.contains(named)) {
            return Optional.of(new ApplicationContainer(named, false));
        }
        List<String> authored =
                all.stream().filter(new AuthoredFields(pod)::hasContainer).toList();
        List<String> candidates = authored.isEmpty() ? all : authored;
        return candidates.stream()
                .filter(name -> !PROXIES.contains(name))
                .findFirst()
                .or(() -> candidates.stream().findFirst())
                .map(name -> new ApplicationContainer(name, candidates.size() > 1));
    }

    /** Says which container was guessed, and where the author can name another. */
    public Optional<String> warning(String field) {
        return Optional.of("Container %s gets the GPU. To choose another, or several, name them in %s."
                        .formatted(Text.quote(name), field))
                .filter(_ -> guessed);
    }
}
