package dev.berth.cli.dashboard;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.cli.kube.BerthClient;
import dev.berth.cli.kube.Connection;
import dev.berth.cli.kube.RequestRefusedException;
import dev.berth.cli.model.CliException;
import dev.berth.cli.shell.Polling;
import dev.berth.cli.text.Json;
import dev.berth.kube.ObjectDecoder;
import dev.berth.kube.Reflector;
import dev.berth.kube.RestClient;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Keeps the tables in step with the cluster. The table "sources" says of each other table how far it can be trusted. */
final class ClusterWatcher implements AutoCloseable {
    private static final Duration PROBE_INTERVAL = Duration.ofSeconds(2);
    private static final Duration LONGEST_WAIT_FOR_NODES = Duration.ofSeconds(2);
    private static final String SOURCES = "sources";
    private static final String WORKLOADS = "gpuworkloads";

    enum State {
        Live,
        Forbidden,
        Disconnected
    }

    /** {@code scope} is the namespace that a table is confined to, or the server of the source "cluster". */
    record Source(
            State state, @Nullable String message, @Nullable String scope) {}

    private final BerthClient cluster;
    private final Optional<String> namespace;
    private final LiveTables tables;
    private final WorkloadHistory history;
    private final List<Reflector<WatchedObject>> reflectors = new ArrayList<>();

    /** {@code namespace} confines the workloads to the one that the user has named. */
    ClusterWatcher(BerthClient cluster, Optional<String> namespace, LiveTables tables, WorkloadHistory history) {
        this.cluster = cluster;
        this.namespace = namespace;
        this.tables = tables;
        this.history = history;
    }

    /** Fails if the cluster is away, refuses the credentials, or does not have Berth. Every user may make this request. */
    void checkConnection() {
        var _ = cluster.api().find(BerthClient.BERTH);
        publish("cluster", new Source(State.Live, null, cluster.api().server()));
    }

    /** Runs until the thread is interrupted. A watch can stay silent when the network has gone, so this also probes. */
    void run(Connection connection) {
        try (RestClient client = new RestClient(connection.watchConfig(), Map.of())) {
            ObjectDecoder<WatchedObject> decoder = client.decoder(WatchedObject.class);
            CompletableFuture<Void> nodes =
                    start(client, decoder.without("spec", "status.pods"), new Table("gpunodes", Rows::node));
            var _ = start(client, decoder, new Table("gpuqueues", Rows::queue));
            // The page opens with the GPUs, so the much longer list of workloads does not compete with theirs.
            nodes.copy()
                    .completeOnTimeout(null, LONGEST_WAIT_FOR_NODES.toMillis(), TimeUnit.MILLISECONDS)
                    .join();
            var _ = start(client, decoder.without("spec", "status.conditions"), new Table(WORKLOADS, Rows::workload));
            while (true) {
                Polling.pause(PROBE_INTERVAL);
                try {
                    checkConnection();
                } catch (CliException e) {
                    publish(
                            "cluster",
                            new Source(
                                    State.Disconnected,
                                    e.getMessage(),
                                    cluster.api().server()));
                }
            }
        }
    }

    @Override
    public void close() {
        reflectors.forEach(Reflector::close);
    }

    private CompletableFuture<Void> start(RestClient client, ObjectDecoder<WatchedObject> decoder, Table table) {
        reflectors.add(Reflector.forDisplay(client, decoder, table::path, table));
        return reflectors.getLast().start();
    }

    private void publish(String name, Source source) {
        tables.put(SOURCES, name, Json.tree(source));
    }

    /** The objects of one kind. Only its reflector's thread uses it. */
    private final class Table implements Reflector.Store<WatchedObject> {
        private final String resource;
        private final Function<WatchedObject, ObjectNode> toRow;
        private Optional<String> onlyIn;
        private boolean listed;

        Table(String resource, Function<WatchedObject, ObjectNode> toRow) {
            this.resource = resource;
            this.toRow = toRow;
            this.onlyIn = namespace.filter(_ -> resource.equals(WORKLOADS));
        }

        /** A user who may not list all workloads gets those of the context's namespace. It is empty if nothing may be listed. */
        Optional<String> path() {
            String path = onlyIn.map(BerthClient::workloadsPath).orElse(BerthClient.BERTH + "/" + resource);
            try {
                var _ = cluster.api().list(path + "?limit=1");
                return Optional.of(path);
            } catch (RequestRefusedException e) {
                // A server that has just started refuses everybody for a moment, which must not narrow a table that was
                // listed.
                if (listed || !(e.lacksRight() || e.code() == 404)) {
                    throw e;
                }
                if (resource.equals(WORKLOADS) && onlyIn.isEmpty()) {
                    onlyIn = Optional.of(cluster.namespace());
                    return path();
                }
                report(State.Forbidden, e.getMessage());
                return Optional.empty();
            }
        }

        @Override
        public void put(String key, WatchedObject object) {
            if (resource.equals(WORKLOADS)) {
                history.record(key, object.metadata().getUid(), object.status());
            }
            tables.put(resource, key, toRow.apply(object));
        }

        @Override
        public void remove(String key) {
            if (resource.equals(WORKLOADS)) {
                history.forget(key);
            }
            tables.remove(resource, key);
        }

        @Override
        public void watching() {
            listed = true;
            report(State.Live, null);
        }

        @Override
        public void failed(String why) {
            report(State.Disconnected, "cannot watch " + resource + " (" + why + ")");
        }

        private void report(State state, @Nullable String message) {
            publish(resource, new Source(state, message, onlyIn.orElse(null)));
        }
    }
}
