package dev.berth.operator.webhook.tls;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.request.Comparables;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.MutatingWebhookConfiguration;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.ValidatingWebhookConfiguration;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the replicas' certificates in one Secret. At half its life a certificate gets a successor. The API server is
 * told to trust both, and the successor is served only some time after that, so no call meets one that it does not
 * trust. Every replica does all of this; the Secret's resourceVersion settles who issues.
 */
public final class SelfSignedCertificates implements CertificateSource {
    static final String SECRET = "berth-webhook-tls";
    private static final Logger LOG = LoggerFactory.getLogger(SelfSignedCertificates.class);
    private static final Duration LONGEST_INTERVAL = Duration.ofSeconds(10);

    private final KubernetesClient client;
    private final String namespace;
    private final String host;
    private final Duration life;
    private final InstantSource clock;

    public SelfSignedCertificates(
            KubernetesClient client, String namespace, String host, Duration life, InstantSource clock) {
        this.client = client;
        this.namespace = namespace;
        this.host = host;
        this.life = life;
        this.clock = clock;
    }

    @Override
    public Duration interval() {
        return Comparables.min(life.dividedBy(20), LONGEST_INTERVAL);
    }

    @Override
    public ServingCertificate current() throws GeneralSecurityException, IOException {
        Instant now = clock.instant();
        Secret secret = client.secrets().inNamespace(namespace).withName(SECRET).require();
        SortedMap<String, ServingCertificate> valid = valid(secret, now);
        List<ServingCertificate> ours = valid.values().stream()
                .filter(identity -> CertificateIssuer.isFor(identity, host))
                .toList();
        if (ours.isEmpty() || ours.getLast().expiry().isBefore(now.plus(life.dividedBy(2)))) {
            renew(secret, valid.keySet(), now);
            return current();
        }
        StringBuilder bundle = new StringBuilder();
        for (ServingCertificate identity : valid.values()) {
            bundle.append(ServingCertificate.pem(
                    "CERTIFICATE", identity.chain().getFirst().getEncoded()));
        }
        publish(MutatingWebhookConfiguration.class, encode(bundle.toString()));
        publish(ValidatingWebhookConfiguration.class, encode(bundle.toString()));
        return ours.stream()
                .filter(identity -> identity.expiry().isAfter(now.plus(life.dividedBy(4))))
                .findFirst()
                .orElseThrow();
    }

    /** By their keys, which are the times of issue. */
    private static SortedMap<String, ServingCertificate> valid(Secret secret, Instant now) {
        SortedMap<String, ServingCertificate> valid = new TreeMap<>();
        secret.getData().forEach((key, data) -> {
            try {
                valid.put(
                        key,
                        ServingCertificate.parse(
                                new String(Base64.getDecoder().decode(data), StandardCharsets.US_ASCII)));
            } catch (GeneralSecurityException e) {
                LOG.debug("The entry {} of the Secret {} is not a certificate with its key", key, SECRET, e);
            }
        });
        valid.values().removeIf(identity -> identity.expiry().isBefore(now));
        return valid;
    }

    private void renew(Secret secret, Set<String> kept, Instant now) throws GeneralSecurityException, IOException {
        secret.getData().keySet().retainAll(kept);
        secret.getData().put(now.toEpochMilli() + ".pem", encode(CertificateIssuer.issue(host, now, life)));
        try {
            client.resource(secret).update();
            LOG.info("Issued a certificate for {}, valid until {}", host, now.plus(life));
        } catch (KubernetesClientException e) {
            if (e.getCode() != 409) {
                throw e;
            }
        }
    }

    /** It also repairs a configuration that an upgrade or a restore has left without its bundle. */
    private void publish(Class<? extends HasMetadata> kind, String bundle) {
        var resource = client.resources(kind).withName("berth");
        HasMetadata stored = resource.require();
        List<Map<String, Object>> stale = client.getKubernetesSerialization()
                .convertValue(stored, JsonNode.class)
                .path("webhooks")
                .valueStream()
                .filter(webhook ->
                        !webhook.at("/clientConfig/caBundle").asText().equals(bundle))
                .map(webhook -> Map.<String, Object>of(
                        "name", webhook.path("name").asText(), "clientConfig", Map.of("caBundle", bundle)))
                .toList();
        if (!stale.isEmpty()) {
            resource.patch(
                    PatchContext.of(PatchType.STRATEGIC_MERGE),
                    client.getKubernetesSerialization().asJson(Map.of("webhooks", stale)));
        }
    }

    private static String encode(String text) {
        return Base64.getEncoder().encodeToString(text.getBytes(StandardCharsets.US_ASCII));
    }
}
