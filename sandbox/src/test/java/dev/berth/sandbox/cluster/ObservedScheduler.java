package dev.berth.sandbox.cluster;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.sun.net.httpserver.HttpServer;
import dev.berth.sandbox.home.Disk;
import dev.berth.sandbox.home.SandboxDir;
import dev.berth.sandbox.process.Daemon;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;

/**
 * The real kube-scheduler, with an extender that records which nodes pass its filters and whom it would preempt. The
 * extender lets it preempt nobody. Only the plugins that score a pod's preferences are on.
 */
final class ObservedScheduler implements AutoCloseable {
    /** The extender turns every node down for a pod that has this label. */
    static final String DO_NOT_BIND = "do-not-bind";

    private static final ObjectMapper JSON = new ObjectMapper();
    private static final String CONFIG = """
            apiVersion: kubescheduler.config.k8s.io/v1
            kind: KubeSchedulerConfiguration
            leaderElection: {leaderElect: false}
            clientConnection: {kubeconfig: '%s', qps: 5000, burst: 5000}
            extenders:
              - {urlPrefix: 'http://127.0.0.1:%d', filterVerb: filter, preemptVerb: preempt, nodeCacheCapable: true, httpTimeout: 60s}
            profiles:
              - plugins:
                  score:
                    disabled: [{name: NodeResourcesFit}, {name: NodeResourcesBalancedAllocation}, {name: ImageLocality}]
            """;

    private final Map<String, Set<String>> feasible = new ConcurrentHashMap<>();
    private final Map<String, Map<String, Set<String>>> victims = new ConcurrentHashMap<>();
    private final HttpServer extender;
    private final Daemon daemon;

    ObservedScheduler(SandboxDir dir) throws IOException {
        extender = HttpServer.create(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0), 0);
        serve("/filter", this::filter);
        serve("/preempt", this::preempt);
        extender.start();
        String config = CONFIG.formatted(dir.kubeconfig(), extender.getAddress().getPort());
        List<String> command = List.of(
                "kube-scheduler",
                "--secure-port=0",
                "--config=" + Disk.write(dir.secrets().resolve("scheduler.yaml"), config));
        daemon = new Daemon(dir, "scheduler").define(command, Map.of(), dir.root(), null);
        daemon.start();
    }

    Set<String> feasibleNodes(String pod) {
        return feasible.getOrDefault(pod, Set.of());
    }

    /** The victims' UIDs on each node where preemption would help. */
    Map<String, Set<String>> victims(String pod) {
        return victims.getOrDefault(pod, Map.of());
    }

    @Override
    public void close() {
        daemon.kill();
        extender.stop(0);
    }

    private JsonNode filter(JsonNode request) {
        Set<String> nodes = new TreeSet<>(
                request.path("NodeNames").valueStream().map(JsonNode::asText).toList());
        feasible.putIfAbsent(request.at("/Pod/metadata/name").asText(), nodes);
        ObjectNode answer = JSON.createObjectNode();
        if (request.at("/Pod/metadata/labels").has(DO_NOT_BIND)) {
            answer.putArray("NodeNames");
        } else {
            answer.set("NodeNames", request.path("NodeNames"));
        }
        return answer;
    }

    private JsonNode preempt(JsonNode request) {
        Map<String, Set<String>> byNode = new TreeMap<>();
        request.path("NodeNameToMetaVictims")
                .forEachEntry((node, pods) -> byNode.put(node, new TreeSet<>(pods.findValuesAsText("UID"))));
        victims.putIfAbsent(request.at("/Pod/metadata/name").asText(), byNode);
        return JSON.createObjectNode();
    }

    private void serve(String path, UnaryOperator<JsonNode> handler) {
        extender.createContext(path, exchange -> {
            try (exchange) {
                byte[] answer = JSON.writeValueAsBytes(handler.apply(JSON.readTree(exchange.getRequestBody())));
                exchange.getResponseHeaders().set("Connection", "close");
                exchange.sendResponseHeaders(200, answer.length);
                exchange.getResponseBody().write(answer);
            }
        });
    }
}
