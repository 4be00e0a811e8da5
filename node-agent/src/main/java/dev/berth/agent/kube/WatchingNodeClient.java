package dev.berth.agent.kube;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.GpuNode;
import dev.berth.api.GpuNodeStatus;
import dev.berth.kube.ApiException;
import dev.berth.kube.ApiRequest;
import dev.berth.kube.Reflector;
import dev.berth.kube.RestClient;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Implements {@link NodeClient} with a watch on one GpuNode and a watch on that node's pods. */
public final class WatchingNodeClient implements NodeClient, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(WatchingNodeClient.class);

    private static final Duration USUAL_WRITE = Duration.ofMillis(100);

    private final RestClient client;
    private final String name;
    private final GpuNodeStore nodes;
    private final PodStore pods;
    private final Runnable onWritten;
    private final Executor writer = task -> Thread.ofVirtual().name("status").start(task);
    private final Reflector<GpuNode> nodeReflector;
    private final Reflector<Pod> podReflector;
    private final CompletableFuture<Void> listed;

    /** A version from the reply to a request, which the watch has not delivered yet. */
    private final AtomicReference<@Nullable StoredGpuNode> ahead = new AtomicReference<>();

    private boolean caughtUp;
    /** What the latest write has stored. It is empty if the write has failed, or has taken longer than is usual. */
    private volatile CompletableFuture<Optional<GpuNode>> latestWrite =
            CompletableFuture.completedFuture(Optional.empty());

    /**
     * Starts the watches, which call {@code onChange} and keep trying for as long as the API server is away. The end of a
     * write calls {@code onWritten}.
     */
    public WatchingNodeClient(RestClient client, String name, Runnable onChange, Runnable onWritten) {
        this.client = client;
        this.name = name;
        this.onWritten = onWritten;
        this.nodes = new GpuNodeStore(onChange);
        this.pods = new PodStore(name, onChange);
        this.nodeReflector = new Reflector<>(
                client,
                client.decoder(GpuNode.class).reusing(this::ownWrite),
                () -> Optional.of(GpuNode.PATH + "?fieldSelector=metadata.name%3D" + name),
                nodes);
        this.podReflector = new Reflector<>(
                client,
                client.decoder(Pod.class),
                () -> Optional.of("/api/v1/pods?fieldSelector=spec.nodeName%3D" + name),
                pods);
        this.listed = CompletableFuture.allOf(nodeReflector.start(), podReflector.start());
        var _ = listed.thenRun(onChange);
    }

    @Override
    public Optional<View> view() {
        if (!caughtUp()) {
            return Optional.empty();
        }
        Optional<StoredGpuNode> watched = nodes.node();
        StoredGpuNode newer = ahead.updateAndGet(
                held -> held != null && watched.filter(held::supersedes).isPresent() ? held : null);
        return Optional.of(pods.view(newer == null ? watched : Optional.of(newer)));
    }

    @Override
    public CompletableFuture<Outcome> write(StoredGpuNode over, GpuNodeStatus status) {
        GpuNode node = new GpuNode();
        node.setMetadata(new ObjectMeta());
        node.getMetadata().setName(name);
        node.getMetadata().setUid(over.uid());
        node.getMetadata().setResourceVersion(over.resourceVersion());
        node.setStatus(status);
        CompletableFuture<Outcome> outcome = CompletableFuture.supplyAsync(() -> store(over, node), writer);
        latestWrite = outcome.handle((result, _) -> Optional.of(node).filter(_ -> result == Outcome.STORED))
                .completeOnTimeout(Optional.empty(), USUAL_WRITE.toMillis(), TimeUnit.MILLISECONDS);
        var _ = outcome.whenComplete((_, _) -> onWritten.run());
        return outcome;
    }

    /** Waits until the latest write has ended, or has taken longer than is usual. */
    public void awaitWrite() {
        var _ = latestWrite.join();
    }

    /**
     * The watch can deliver a write before its reply has come, so this waits for the reply. A new spec cannot be the agent's own
     * write. It is passed on at once, because a write that has conflicted with it looks for it.
     */
    private Optional<GpuNode> ownWrite(ObjectMeta watched) {
        return nodes.node()
                .filter(last -> Objects.equals(last.generation(), watched.getGeneration()))
                .flatMap(_ -> latestWrite.join())
                .filter(node -> node.getMetadata().getResourceVersion().equals(watched.getResourceVersion()));
    }

    /** Sends the status. After a successful write it fills in the new version and the spec, so that the watch can reuse the object. */
    private Outcome store(StoredGpuNode over, GpuNode node) {
        try {
            JsonNode reply =
                    client.send(ApiRequest.update(path() + "/status", node).metadataOnly(), JsonNode.class);
            node.getMetadata()
                    .setResourceVersion(reply.at("/metadata/resourceVersion").asText());
            node.getMetadata().setGeneration(over.generation());
            node.setSpec(over.spec());
            ahead.set(StoredGpuNode.of(node));
            return Outcome.STORED;
        } catch (ApiException e) {
            if (e.code() == HttpURLConnection.HTTP_CONFLICT) {
                return fetchNewerThan(over) ? Outcome.OUTDATED : Outcome.REJECTED;
            }
            LOG.warn("Cannot write the status of {}, and will try again: {}", name, e.line());
            boolean refused = e.code() / 100 == 4 && e.code() != HttpURLConnection.HTTP_CLIENT_TIMEOUT;
            return refused ? Outcome.REJECTED : Outcome.UNKNOWN;
        }
    }

    @Override
    public void close() {
        nodeReflector.close();
        podReflector.close();
    }

    /**
     * A watch starts from a cache, which may lack the answers that the previous agent wrote last. One direct read finds
     * them.
     */
    private boolean caughtUp() {
        caughtUp = caughtUp || (listed.isDone() && fetch());
        return caughtUp;
    }

    private boolean fetchNewerThan(StoredGpuNode outdated) {
        return knowsNewerThan(outdated) || (fetch() && knowsNewerThan(outdated));
    }

    private boolean knowsNewerThan(StoredGpuNode outdated) {
        return Stream.concat(Stream.ofNullable(ahead.get()), nodes.node().stream())
                .anyMatch(known -> known.supersedes(outdated));
    }

    /** Reads the GpuNode directly. False if that fails, or if the watch has yet to see it come or go. */
    private boolean fetch() {
        try {
            Optional<StoredGpuNode> fetched = client.find(path(), GpuNode.class).map(StoredGpuNode::of);
            if (!fetched.map(StoredGpuNode::uid).equals(nodes.node().map(StoredGpuNode::uid))) {
                return false;
            }
            ahead.set(fetched.orElse(null));
            return true;
        } catch (ApiException e) {
            LOG.warn("Cannot read the GpuNode {}, and will try again: {}", name, e.line());
            return false;
        }
    }

    private String path() {
        return GpuNode.PATH + "/" + name;
    }
}
