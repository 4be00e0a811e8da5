package dev.berth.agent.kube;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.Names;
import dev.berth.kube.ApiException;
import dev.berth.kube.ApiRequest;
import dev.berth.kube.RestClient;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.time.InstantSource;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.util.Locale;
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

    private static final DateTimeFormatter MICRO_TIME =
            new DateTimeFormatterBuilder().appendInstant(6).toFormatter(Locale.ROOT);

    private final RestClient client;
    private final String namespace;
    private final String node;
    private final InstantSource clock;
    private final AtomicBoolean inFlight = new AtomicBoolean();
    private Duration due = Duration.ZERO;
    private Optional<String> lastOwner = Optional.empty();

    public LeaseRenewer(RestClient client, String namespace, String node, InstantSource clock) {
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
        ObjectNode lease = JsonNodeFactory.instance
                .objectNode()
                .put("apiVersion", "coordination.k8s.io/v1")
                .put("kind", "Lease");
        ObjectNode meta = lease.putObject("metadata").put("name", node);
        gpuNodeUid.ifPresent(uid -> meta.putArray("ownerReferences")
                .addObject()
                .put("apiVersion", Names.GROUP + "/" + Names.VERSION)
                .put("kind", "GpuNode")
                .put("name", node)
                .put("uid", uid));
        // One empty entry stops the API server from tracking who owns each field.
        meta.putArray("managedFields").addObject();
        lease.putObject("spec")
                .put("holderIdentity", node)
                .put("leaseDurationSeconds", LEASE_SECONDS)
                .put("renewTime", MICRO_TIME.format(clock.instant()));
        try {
            store(lease);
        } catch (ApiException e) {
            LOG.warn("Cannot renew the Lease of {}, and will try again: {}", node, e.line());
        } finally {
            inFlight.set(false);
        }
    }

    private void store(ObjectNode lease) {
        String leases = "/apis/coordination.k8s.io/v1/namespaces/" + namespace + "/leases";
        try {
            var _ = client.send(ApiRequest.mergePatch(leases + "/" + node, lease), JsonNode.class);
        } catch (ApiException e) {
            if (e.code() != HttpURLConnection.HTTP_NOT_FOUND) {
                throw e;
            }
            var _ = client.send(ApiRequest.create(leases, lease), JsonNode.class);
        }
    }
}
