package dev.berth.agent.dra;

import dev.berth.api.Names;
import dev.berth.dra.Claim;
import dev.berth.dra.DRAPluginGrpc;
import dev.berth.dra.InfoRequest;
import dev.berth.dra.NodePrepareResourceResponse;
import dev.berth.dra.NodePrepareResourcesRequest;
import dev.berth.dra.NodePrepareResourcesResponse;
import dev.berth.dra.NodeUnprepareResourceResponse;
import dev.berth.dra.NodeUnprepareResourcesRequest;
import dev.berth.dra.NodeUnprepareResourcesResponse;
import dev.berth.dra.PluginInfo;
import dev.berth.dra.RegistrationGrpc;
import dev.berth.dra.RegistrationStatus;
import dev.berth.dra.RegistrationStatusResponse;
import io.grpc.Server;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.netty.shaded.io.netty.buffer.UnpooledByteBufAllocator;
import io.grpc.netty.shaded.io.netty.channel.ChannelOption;
import io.grpc.netty.shaded.io.netty.channel.EventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.nio.NioEventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.socket.nio.NioServerDomainSocketChannel;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.file.Path;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Serves the kubelet's registration protocol and its DRA protocol on one socket. */
final class DraServer implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(DraServer.class);

    private final ClaimPreparer preparer;
    private final Runnable onChange;
    private final EventLoopGroup events;
    private final Server server;
    private volatile boolean registered;

    @SuppressWarnings("deprecation") // gRPC's builder still takes the event loops of Netty 4.1.
    DraServer(Path socket, ClaimPreparer preparer, Runnable onChange) {
        this.preparer = preparer;
        this.onChange = onChange;
        events = new NioEventLoopGroup(
                1, Thread.ofPlatform().name("dra").daemon().factory());
        server = NettyServerBuilder.forAddress(UnixDomainSocketAddress.of(socket))
                .channelType(NioServerDomainSocketChannel.class)
                .withChildOption(ChannelOption.SO_KEEPALIVE, null)
                // The default allocator takes megabytes at once, and the messages are few and small.
                .withChildOption(ChannelOption.ALLOCATOR, new UnpooledByteBufAllocator(false))
                .bossEventLoopGroup(events)
                .workerEventLoopGroup(events)
                .executor(Thread::startVirtualThread)
                .addService(RegistrationGrpc.bindService(new Registration()))
                .addService(DRAPluginGrpc.bindService(new Plugin()))
                .build();
    }

    void start() throws IOException {
        server.start();
    }

    boolean isRegistered() {
        return registered;
    }

    @Override
    public void close() {
        server.shutdownNow();
        var _ = events.shutdownGracefully();
    }

    private static <T> void reply(StreamObserver<T> caller, T answer) {
        caller.onNext(answer);
        caller.onCompleted();
    }

    private final class Registration implements RegistrationGrpc.AsyncService {
        @Override
        public void getInfo(InfoRequest request, StreamObserver<PluginInfo> caller) {
            reply(
                    caller,
                    PluginInfo.newBuilder()
                            .setType("DRAPlugin")
                            .setName(Names.DRA_DRIVER)
                            .addSupportedVersions("v1.DRAPlugin")
                            .build());
        }

        @Override
        public void notifyRegistrationStatus(
                RegistrationStatus status, StreamObserver<RegistrationStatusResponse> caller) {
            registered = status.getPluginRegistered();
            if (!registered) {
                LOG.error("The kubelet has refused the DRA plugin: {}", status.getError());
            }
            onChange.run();
            reply(caller, RegistrationStatusResponse.getDefaultInstance());
        }
    }

    private final class Plugin implements DRAPluginGrpc.AsyncService {
        @Override
        public void nodePrepareResources(
                NodePrepareResourcesRequest request, StreamObserver<NodePrepareResourcesResponse> caller) {
            NodePrepareResourcesResponse.Builder answers = NodePrepareResourcesResponse.newBuilder();
            for (Claim claim : request.getClaimsList()) {
                NodePrepareResourceResponse.Builder answer = NodePrepareResourceResponse.newBuilder();
                try {
                    answer.addAllDevices(preparer.prepare(claim));
                } catch (IOException | InterruptedException e) {
                    LOG.warn("Cannot prepare the claim {}/{}: {}", claim.getNamespace(), claim.getName(), e.toString());
                    answer.setError(e.toString());
                }
                answers.putClaims(claim.getUid(), answer.build());
            }
            reply(caller, answers.build());
        }

        @Override
        public void nodeUnprepareResources(
                NodeUnprepareResourcesRequest request, StreamObserver<NodeUnprepareResourcesResponse> caller) {
            NodeUnprepareResourcesResponse.Builder answers = NodeUnprepareResourcesResponse.newBuilder();
            for (Claim claim : request.getClaimsList()) {
                NodeUnprepareResourceResponse.Builder answer = NodeUnprepareResourceResponse.newBuilder();
                try {
                    preparer.unprepare(claim);
                } catch (IOException e) {
                    answer.setError(e.toString());
                }
                answers.putClaims(claim.getUid(), answer.build());
            }
            reply(caller, answers.build());
        }
    }
}
