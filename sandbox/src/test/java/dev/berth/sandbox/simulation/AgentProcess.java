package dev.berth.sandbox.simulation;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.agent.app.NodeSync;
import dev.berth.agent.event.AgentEvent;
import dev.berth.agent.gpu.health.FaultStore;
import dev.berth.agent.kube.NodeClient;
import dev.berth.agent.kube.PodStore;
import dev.berth.agent.kube.StoredGpuNode;
import dev.berth.api.GpuNode;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.PodRef;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Runs the agent's real pass. It stands in for the agent's thread, its informers and its heartbeat. */
final class AgentProcess extends BerthProcess {
    private static final int HEARTBEAT = 10 * Timeline.SECOND;

    private final Machine machine;
    private Run run;
    private int ids;

    AgentProcess(World world, Machine machine) {
        super(world, "agent-" + machine.name);
        this.machine = machine;
    }

    @Override
    boolean canStart() {
        return machine.up;
    }

    @Override
    void boot(Connection fresh) {
        machine.agentStartedAt = world.time.now();
        run = new Run(fresh);
        fresh.watch(Kind.GpuNode, node -> node.name().equals(machine.name), run::gpuNodeChanged);
        fresh.watch(Kind.Pod, pod -> pod.nodeName().equals(machine.name), run::podChanged);
    }

    @Override
    void crash(int downMillis) {
        super.crash(downMillis);
        machine.agentStartedAt = Long.MAX_VALUE;
    }

    @Override
    Optional<Instant> step() {
        return Optional.of(world.time.instant().plus(run.pass()));
    }

    private final class Run implements NodeClient, AgentEvent.Sink {
        private final Connection connection;
        private final long startedAt = world.time.now();
        private final PodStore pods = new PodStore(machine.name, this::changed);
        private final NodeSync sync;
        private StoredGpuNode node;
        private boolean news = true;
        private long nextHeartbeat;

        Run(Connection connection) {
            this.connection = connection;
            AgentHost host = new AgentHost(world, machine, connection);
            sync = NodeSync.create(
                    new NodeSync.Host(
                            "boot" + machine.boots,
                            host,
                            host,
                            host,
                            FaultStore.NONE,
                            world.hasFreezing
                                    ? Optional.of(new FreezingHost(
                                            world,
                                            machine,
                                            connection,
                                            () -> crash(world.time.seconds(0, 8)),
                                            this::changed))
                                    : Optional.empty()),
                    this,
                    this,
                    world.time,
                    () -> machine.name + "-" + ++ids);
        }

        Duration pass() {
            Duration uptime = Duration.ofMillis(world.time.now() - startedAt);
            boolean changed = news;
            news = false;
            Duration wait = sync.poll(view().orElseThrow(), changed, uptime);
            if (world.time.now() >= nextHeartbeat) {
                nextHeartbeat = world.time.now() + HEARTBEAT;
                renewLease();
            }
            return wait;
        }

        private void renewLease() {
            ObjectNode lease = Kind.Lease.named("berth-system", machine.name);
            lease.putObject("spec").put("renewTime", world.time.timestamp(0).replace("Z", ".000000Z"));
            boolean exists =
                    world.store.get(Kind.Lease, "berth-system/" + machine.name).isPresent();
            connection.send(
                    new Request(
                            exists ? "PATCH" : "POST",
                            Kind.Lease,
                            "berth-system",
                            exists ? machine.name : "",
                            "",
                            false,
                            lease),
                    _ -> {});
        }

        private void changed() {
            news = true;
            wake();
        }

        void podChanged(ApiObject pod, boolean removed) {
            if (removed) {
                pods.remove(pod.key());
            } else {
                pods.put(pod.key(), (Pod) pod.typed());
            }
        }

        /** Like the real informer, it does not wake the agent for the echo of its own status, or for a deletion. */
        void gpuNodeChanged(ApiObject object, boolean removed) {
            if (removed) {
                node = null;
            } else if (node == null || !node.uid().equals(object.uid())) {
                node = StoredGpuNode.of((GpuNode) object.typed());
                changed();
            } else {
                if (object.metadata().path("generation").asLong() > node.generation()) {
                    changed();
                }
                takeIfNewer(object.json());
            }
        }

        private void takeIfNewer(JsonNode json) {
            ApiObject object = new ApiObject(Kind.GpuNode, (ObjectNode) json);
            if (node != null
                    && node.uid().equals(object.uid())
                    && Long.parseLong(object.version()) > Long.parseLong(node.resourceVersion())) {
                node = StoredGpuNode.of((GpuNode) object.typed());
            }
        }

        @Override
        public Optional<View> view() {
            return Optional.of(pods.view(Optional.ofNullable(node)));
        }

        @Override
        public CompletableFuture<Outcome> write(StoredGpuNode over, GpuNodeStatus status) {
            CompletableFuture<Outcome> outcome = new CompletableFuture<>();
            Consumer<Outcome> finish = result -> {
                outcome.complete(result);
                wake();
            };
            ObjectNode body = Kind.GpuNode.named("", machine.name);
            body.withObjectProperty("metadata").put("uid", over.uid()).put("resourceVersion", over.resourceVersion());
            body.set("status", ApiObject.SERIALIZATION.convertValue(status, JsonNode.class));
            connection.send(request("PUT", "status", body), response -> {
                if (response.ok()) {
                    takeIfNewer(response.body());
                    finish.accept(Outcome.STORED);
                } else if (response.code() == 409) {
                    fetchNewerThan(over, finish);
                } else {
                    finish.accept(response.code() / 100 == 4 ? Outcome.REJECTED : Outcome.UNKNOWN);
                }
            });
            return outcome;
        }

        private void fetchNewerThan(StoredGpuNode outdated, Consumer<Outcome> finish) {
            connection.send(request("GET", "", JsonNodeFactory.instance.objectNode()), response -> {
                if (response.ok()) {
                    takeIfNewer(response.body());
                }
                boolean newer = node != null
                        && node.uid().equals(outdated.uid())
                        && !node.resourceVersion().equals(outdated.resourceVersion());
                finish.accept(newer ? Outcome.OUTDATED : Outcome.REJECTED);
            });
        }

        private Request request(String method, String subresource, JsonNode body) {
            return new Request(method, Kind.GpuNode, "", machine.name, subresource, false, body);
        }

        @Override
        public void publish(PodRef pod, AgentEvent reason, String message) {
            world.trace.add(name, "event " + reason + " on " + pod.qualifiedName());
        }

        @Override
        public void publishOnNode(AgentEvent reason, String message) {
            world.trace.add(name, "event " + reason);
        }
    }
}
