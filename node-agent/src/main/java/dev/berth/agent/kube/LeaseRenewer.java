package dev.berth.agent.kube;

import dev.berth.api.GpuNode;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ManagedFieldsEntry;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.OwnerReferenceBuilder;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.time.InstantSource;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Renews the node's Lease. The loop asks for each renewal, so the Lease of a stuck agent lapses. The request runs on a
 * thread of its own, so that no admission waits for it.
 */
public final class LeaseRenewer {
    private static final Logger LOG = LoggerFactory.getLogger(LeaseRenewer.class);
    private static final Duration INTERVAL = Duration.ofSeconds(10);
    private static final int LEASE_SECONDS = 40;

    private final KubernetesClient client;
    private final String namespace;
    private final String node;
    private final InstantSource clock;
    private final AtomicBoolean inFlight = new AtomicBoolean();
    private Duration due = Duration.ZERO;
    private Optional<String> lastOwner = Optional.empty();

    public LeaseRenewer(KubernetesClient client, String namespace, String node, InstantSource clock) {
        this.client = client;
        this.namespace = namespace;
        this.node = node;
        this.clock = clock;
    }

    /**
     * Renews the Lease if that is due. It also does so for a new GpuNode, because the Lease is deleted with the old
     * one.
     *
     * @return the time until the next renewal
     */
    public Duration renewIfDue(Optional<String> gpuNodeUid, Duration now) {
        boolean wanted = now.compareTo(due) >= 0 || !gpuNodeUid.equals(lastOwner);
        if (wanted && inFlight.compareAndSet(false, true)) {
            due = now.plus(INTERVAL);

            lastOwner = gpuNodeUid;
            Thread.ofVirtual().name("lease-" + node).start(() -> renew(gpuNodeUid));
        }
        return due.compareTo(now) > 0 ? due.minus(now) : INTERVAL;
    }

    private void renew(Optional<String> gpuNodeUid) {
        List<OwnerReference> owners = gpuNodeUid.stream()
                .map(uid -> new OwnerReferenceBuilder()
                        .withApiVersion(HasMetadata.getApiVersion(GpuNode.class))
                        .withKind(HasMetadata.getKind(GpuNode.class))
                        .withName(node)
                        .withUid(uid)
                        .build())
                .toList();
        Lease lease = new LeaseBuilder()
                .withNewMetadata()
                .withNamespace(namespace)
                .withName(node)
                .withOwnerReferences(owners)
                // One empty entry stops the API server from tracking who owns each field.
                .withManagedFields(new ManagedFieldsEntry())
                .endMetadata()
                .withNewSpec()
                .withHolderIdentity(node)
                .withLeaseDurationSeconds(LEASE_SECONDS)
                .withRenewTime(clock.instant().atZone(ZoneOffset.UTC))
                .endSpec()
                .build();
        try {
            store(lease);
        } catch (KubernetesClientException e) {
            LOG.warn("Cannot renew the Lease of {}, and will try again: {}", node, RequestFailures.line(e));
        } finally {
            inFlight.set(false);
        }
    }

    /** A patch takes one request, where the client library's update takes two. */
    private void store(Lease lease) {
        try {
            client.resource(lease)
                    .patch(
                            PatchContext.of(PatchType.JSON_MERGE),
                            client.getKubernetesSerialization().asJson(lease));
        } catch (KubernetesClientException e) {
            if (e.getCode() != HttpURLConnection.HTTP_NOT_FOUND) {
                throw e;
            }
            client.resource(lease).create();
        }
    }
}
