package dev.berth.sandbox.kubelet;

import dev.berth.dra.Claim;
import dev.berth.dra.DRAPluginGrpc;
import dev.berth.dra.Device;
import dev.berth.dra.InfoRequest;
import dev.berth.dra.NodePrepareResourceResponse;
import dev.berth.dra.NodePrepareResourcesRequest;
import dev.berth.dra.NodeUnprepareResourcesRequest;
import dev.berth.dra.PluginInfo;
import dev.berth.dra.RegistrationGrpc;
import dev.berth.dra.RegistrationStatus;
import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.home.NodeDir;
import dev.berth.sandbox.home.SandboxDir;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.StatusRuntimeException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** The kubelet's side of the DRA protocol. It registers each node's plugin, and calls it over its real socket. */
final class DraPlugins {
    private static final Duration TIMEOUT = Duration.ofSeconds(45);

    private final SandboxDir dir;

    /** When each node's socket was created, as of its registration. */
    private final Map<String, Long> registered = new ConcurrentHashMap<>();

    DraPlugins(SandboxDir dir) {
        this.dir = dir;
    }

    /** Registers the node's plugin if its socket is new. */
    void discover(NodeDir node) {
        long createdAt = node.pluginSocket().toFile().lastModified();
        if (createdAt != 0 && createdAt != registered.getOrDefault(node.name(), 0L)) {
            call(node, channel -> {
                var plugin = RegistrationGrpc.newBlockingStub(channel).withDeadlineAfter(TIMEOUT);
                PluginInfo info = plugin.getInfo(InfoRequest.getDefaultInstance());
                boolean understood = info.getType().equals("DRAPlugin")
                        && info.getSupportedVersionsList().contains("v1.DRAPlugin");
                return plugin.notifyRegistrationStatus(RegistrationStatus.newBuilder()
                        .setPluginRegistered(understood)
                        .build());
            });
            registered.put(node.name(), createdAt);
        }
    }

    boolean hasPlugin(NodeDir node) {
        return registered.containsKey(node.name());
    }

    List<Device> prepare(NodeDir node, Claim claim) {
        NodePrepareResourceResponse answer = call(
                node,
                channel -> DRAPluginGrpc.newBlockingStub(channel)
                        .withDeadlineAfter(TIMEOUT)
                        .nodePrepareResources(NodePrepareResourcesRequest.newBuilder()
                                .addClaims(claim)
                                .build())
                        .getClaimsOrThrow(claim.getUid()));
        requireNoError(answer.getError());
        return answer.getDevicesList();
    }

    void unprepare(NodeDir node, Claim claim) {
        requireNoError(call(
                node,
                channel -> DRAPluginGrpc.newBlockingStub(channel)
                        .withDeadlineAfter(TIMEOUT)
                        .nodeUnprepareResources(NodeUnprepareResourcesRequest.newBuilder()
                                .addClaims(claim)
                                .build())
                        .getClaimsOrThrow(claim.getUid())
                        .getError()));
    }

    private static void requireNoError(String error) {
        if (!error.isEmpty()) {
            throw new SandboxException("the DRA plugin failed: " + error);
        }
    }

    /** A socket's path has at most 107 bytes, so it is given from the working folder, which is the sandbox's. */
    private <T> T call(NodeDir node, Function<ManagedChannel, T> request) {
        ManagedChannel channel = Grpc.newChannelBuilder(
                        "unix:///proc/self/cwd/" + dir.root().relativize(node.pluginSocket()),
                        InsecureChannelCredentials.create())
                .overrideAuthority("localhost")
                .build();
        try {
            return request.apply(channel);
        } catch (StatusRuntimeException e) {
            throw new SandboxException(
                    "the DRA plugin of " + node.name() + " does not answer: "
                            + e.getStatus().getCode(),
                    e);
        } finally {
            channel.shutdownNow();
        }
    }
}
