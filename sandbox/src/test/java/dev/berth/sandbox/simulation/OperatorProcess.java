package dev.berth.sandbox.simulation;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.kube.ApiException;
import dev.berth.kube.ApiRequest;
import dev.berth.operator.app.Controllers;
import dev.berth.operator.binding.AdmissionActivity;
import dev.berth.operator.binding.OperatorContext;
import dev.berth.operator.binding.SchedulerConfig;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.client.ApiServer;
import dev.berth.operator.client.EventSink;
import dev.berth.operator.eviction.EvictionInterceptor;
import dev.berth.operator.eviction.RequestWriter;
import dev.berth.operator.node.GpuInjection;
import dev.berth.operator.placement.Allocation;
import dev.berth.operator.placement.ClusterSnapshot;
import dev.berth.operator.placement.GpuInfo;
import dev.berth.operator.placement.NodeInfo;
import dev.berth.operator.placement.PlacementPolicy;
import dev.berth.operator.placement.filter.Selector;
import dev.berth.operator.scheduler.SchedulingStrategy;
import dev.berth.operator.webhook.PodAdmission;
import dev.berth.operator.webhook.PriorityCaps;
import dev.berth.operator.webhook.WebhookRequest;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** Runs the operator's real cache, controllers and webhooks. This is all that the simulation knows of the operator. */
final class OperatorProcess extends BerthProcess implements FakeApiServer.Webhooks {
    static final Duration GANG_TIMEOUT = Duration.ofSeconds(30);

    private static final int SNAPSHOT_CHECK = 2 * Timeline.SECOND;
    private static final int WEBHOOK_TIMEOUT = 3 * Timeline.SECOND;
    private static final SchedulerConfig CONFIG = new SchedulerConfig(
            Selector.of(Map.of("nvidia.com/gpu.present", "true")),
            Duration.ofMinutes(5),
            Duration.ofMinutes(1),
            new SchedulingStrategy(PlacementPolicy.FRAGMENTATION_AWARE, Duration.ofSeconds(30)),
            Duration.ofSeconds(15),
            Duration.ofSeconds(20),
            GANG_TIMEOUT,
            GpuInjection.of(GpuInjection.Mode.ENV, Optional.empty(), Optional.empty()));

    private OperatorContext context;
    private Controllers controllers;
    private PodAdmission podWebhook;
    private EvictionInterceptor evictionWebhook;
    private long checkSnapshotAt;
    private int ids;

    OperatorProcess(World world) {
        super(world, World.OPERATOR);
    }

    @Override
    void boot(Connection fresh) {
        ClusterCache cache = new ClusterCache();
        for (Kind kind : EnumSet.complementOf(EnumSet.of(Kind.ReplicaSet))) {
            fresh.watch(kind, _ -> true, (object, removed) -> {
                if (removed) {
                    cache.remove(object.typed());
                } else {
                    cache.put(object.typed());
                }
                wake();
            });
        }
        EventSink events = (about, reason, message) ->
                world.trace.add(name, "event " + reason + " on " + about.getName() + ": " + message);
        context = new OperatorContext(cache, new Client(fresh), events, CONFIG, () -> "id" + ++ids, world.time);
        RequestWriter requests = new RequestWriter(cache, context.pods(), events);
        PriorityCaps caps = new PriorityCaps(cache.namespaces()::named, cache.namespaces()::named, 1000);
        podWebhook = new PodAdmission(CONFIG, cache, context.api(), caps, _ -> false, World.OPERATOR, world.time);
        evictionWebhook = new EvictionInterceptor(cache, requests, CONFIG, context.ids(), world.time);
        controllers = Controllers.start(context, requests, new AdmissionActivity());
    }

    @Override
    Optional<Instant> step() {
        Instant next = controllers.step();
        if (world.time.now() >= checkSnapshotAt && next.isAfter(world.time.instant())) {
            checkSnapshotAt = world.time.now() + SNAPSHOT_CHECK;
            checkSnapshot();
        }
        return Optional.of(next);
    }

    /** This webhook fails closed. */
    @Override
    public Optional<Response> admitPod(String user, ObjectNode pod) {
        if (connection().isEmpty()) {
            return Optional.of(Response.error(500, "InternalError", "failed calling webhook \"pods.berth.dev\""));
        }
        WebhookRequest review = new WebhookRequest(
                pod.at("/metadata/namespace").asText(), user, pod, JsonNodeFactory.instance.missingNode(), false);
        if (podWebhook.pod(review) instanceof WebhookRequest.Deny denial) {
            throw new IllegalStateException("The webhook refused a valid pod: " + denial.message());
        }
        return Optional.empty();
    }

    /** This webhook fails open, and the chart exempts the operator's own calls from it. */
    @Override
    public void admitEviction(String user, Request request, Consumer<Optional<Response>> answer) {
        if (connection().isEmpty() || user.equals(World.OPERATOR)) {
            answer.accept(Optional.empty());
            return;
        }
        CompletableFuture<Optional<String>> refusal = evictionWebhook
                .review(request.namespace(), request.name(), Optional.empty())
                .copy();
        world.time.after(WEBHOOK_TIMEOUT, () -> refusal.complete(Optional.empty()));
        var _ = refusal.whenComplete((_, _) ->
                world.whenApiIsUp(1, () -> answer.accept(refusal.join().map(why -> Response.error(429, "", why)))));
    }

    /** Controllers that are started on the same cache, and never stepped, build a snapshot from nothing. */
    private void checkSnapshot() {
        OperatorContext silent =
                new OperatorContext(context.cache(), context.api(), (_, _, _) -> {}, CONFIG, () -> "", world.time);
        try (Controllers fresh = Controllers.start(
                silent, new RequestWriter(silent.cache(), silent.pods(), silent.events()), new AdmissionActivity())) {
            Set<String> backedOff = controllers.snapshot().nodes().stream()
                    .flatMap(node -> node.allocations().stream())
                    .filter(each -> each.state() == Allocation.State.PROTECTED)
                    .map(Allocation::id)
                    .collect(Collectors.toSet());
            List<String> kept = describe(controllers.snapshot(), backedOff);
            List<String> rebuilt = describe(fresh.snapshot(), backedOff);
            if (!kept.equals(rebuilt)) {
                world.report(Violation.Rule.SnapshotDiffers, name, "has\n" + kept + "\nin place of\n" + rebuilt);
            }
        }
    }

    /** Leaves out what only a running operator knows: time-outs, back-offs, nominations, thaws and grants not yet ungated. */
    private List<String> describe(ClusterSnapshot snapshot, Set<String> backedOff) {
        List<String> lines = new ArrayList<>();
        for (NodeInfo node : snapshot.nodes()) {
            lines.add(node.name() + " " + node.facts().taints());
            for (GpuInfo gpu : node.gpus()) {
                lines.add(gpu.gpu().toString());
                gpu.allocations().stream()
                        .filter(each -> context.cache()
                                .gpuPod(each.pod().uid())
                                .filter(GpuPod::gated)
                                .isEmpty())
                        .filter(each -> each.state() != Allocation.State.NOMINATED)
                        .filter(each -> !world.hasFreezing
                                || context.cache()
                                        .gpuNodes()
                                        .named(node.name())
                                        .filter(stored -> stored.spec()
                                                .freezeOf(each.id())
                                                .isEmpty())
                                        .isPresent())
                        .forEach(each ->
                                lines.add(each.pod().name() + " " + each.id() + " " + new TreeMap<>(each.booked())
                                        + " priority " + each.order().priority() + " preemptible "
                                        + (each.state().preemptible() || backedOff.contains(each.id())) + " "
                                        + each.budgets()));
            }
        }
        return lines.stream().sorted().toList();
    }

    private final class Client implements ApiServer {
        private final Connection connection;

        Client(Connection connection) {
            this.connection = connection;
        }

        @Override
        public <T> CompletableFuture<T> send(ApiRequest request, Class<T> answerType) {
            // Going through text gives every number the type that it has after it has crossed a network.
            String text = ApiObject.SERIALIZATION.asJson(requireNonNullElse(request.body(), Map.of()));
            JsonNode body = ApiObject.SERIALIZATION.unmarshal(text, JsonNode.class);
            CompletableFuture<T> answer = new CompletableFuture<>();
            connection.send(Request.parse(request.method(), request.path(), body), response -> {
                if (response.ok()) {
                    answer.complete(ApiObject.SERIALIZATION.convertValue(response.body(), answerType));
                } else {
                    answer.completeExceptionally(new ApiException(response.code(), response.body()));
                }
                wake();
            });
            return answer;
        }
    }
}
