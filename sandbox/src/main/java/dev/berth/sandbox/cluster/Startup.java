package dev.berth.sandbox.cluster;

import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.home.Disk;
import dev.berth.sandbox.process.Daemon;
import dev.berth.sandbox.process.Polling;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;

/** Starts daemons and waits on them, saying how far it has come, and giving up as soon as any of them ends. */
public final class Startup {
    private static final Duration LIMIT = Duration.ofMinutes(2);
    private static final int PORT_ATTEMPTS = 5;

    private final long startNanos = System.nanoTime();
    private final List<Daemon> watched = new ArrayList<>();

    /** Starts a server on the given port, and returns when it serves. */
    public interface Server {
        void start(int port) throws IOException;
    }

    public void say(String step) {
        System.err.printf(Locale.ROOT, "[sandbox] %4.1fs  %s%n", (System.nanoTime() - startNanos) / 1e9, step);
    }

    public void start(Daemon daemon) {
        daemon.start();
        watched.add(daemon);
    }

    /** Waits for the condition; the daemon is the one to blame if it never holds. */
    public void waitFor(String what, Daemon responsible, BooleanSupplier condition) {
        AtomicReference<String> lastError = new AtomicReference<>("");
        boolean met = Polling.within(LIMIT, () -> {
            for (Daemon daemon : watched) {
                if (!daemon.isRunning()) {
                    throw daemon.blame(daemon.name() + " ended while starting");
                }
            }
            try {
                return condition.getAsBoolean();
            } catch (KubernetesClientException e) {
                lastError.set(" (" + e.getMessage() + ")");
                return false;
            }
        });
        if (!met) {
            throw responsible.blame("waited %s s for %s%s".formatted(LIMIT.toSeconds(), what, lastError.get()));
        }
    }

    /** Another program may take a free port before the daemon binds it, so a clash means another try. */
    public int onFreePort(Daemon daemon, Server server) throws IOException {
        for (int attempt = 1; ; attempt++) {
            int port = freePort();
            try {
                server.start(port);
                return port;
            } catch (SandboxException e) {
                boolean clash = daemon.logText().toLowerCase(Locale.ROOT).contains("address already in use");
                if (!clash || attempt == PORT_ATTEMPTS) {
                    throw e;
                }
                say("port " + port + " was taken; trying another");
                daemon.kill();
                watched.remove(daemon);
                Disk.delete(daemon.log());
            }
        }
    }

    public static int freePort() throws IOException {
        try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.ofLiteral("127.0.0.1"))) {
            return socket.getLocalPort();
        }
    }
}
