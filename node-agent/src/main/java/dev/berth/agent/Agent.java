package dev.berth.agent;

import dev.berth.agent.cluster.Cluster;
import dev.berth.agent.cluster.Heartbeat;
import dev.berth.agent.cluster.StoredNode;
import dev.berth.agent.cluster.WatchedCluster;
import dev.berth.agent.gpu.DriverException;
import dev.berth.agent.gpu.GpuDriver;
import dev.berth.agent.gpu.PowerDriver;
import dev.berth.agent.host.ProcFiles;
import dev.berth.agent.host.SharedFolders;
import dev.berth.agent.journal.Journal;
import dev.berth.agent.tuning.PowerLoop;
import dev.berth.kube.EventPublisher;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The agent of one node. Several can run in one JVM. The client and the driver stay the caller's to close. */
public final class Agent implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Agent.class);
    private static final Duration RETRY = Duration.ofSeconds(1);
    private static final Duration STOP_WAIT = Duration.ofSeconds(5);

    private record Power(PowerDriver driver, Path stateDir) {}

    private final Semaphore changes = new Semaphore(0);
    private final long startNanos = System.nanoTime();
    private final LoopMonitor monitor = new LoopMonitor(this::uptime);
    private final EventPublisher events;
    private final PublishedEvents sink;
    private final WatchedCluster cluster;
    private final Heartbeat heartbeat;
    private final Reconciler reconciler;
    private final Optional<PowerLoop> power;
    private final Thread loop;
    private volatile boolean closed;

    private Agent(KubernetesClient client, AgentSettings settings, GpuDriver driver, Optional<Power> control)
            throws IOException {
        InstantSource clock = InstantSource.system();
        ProcFiles proc = new ProcFiles(settings.procRoot());
        String bootId = proc.bootId();
        EventPublisher publisher = new EventPublisher(client, "berth-agent", clock);
        sink = new PublishedEvents(publisher, settings.node());
        SharedFolders folders = new SharedFolders(settings.kubeletRoot());
        events = publisher;
        cluster = new WatchedCluster(client, settings.node(), changes::release);
        heartbeat = new Heartbeat(client, settings.namespace(), settings.node(), clock);
        power = control.map(given -> PowerLoop.start(
                given.driver(),
                new PowerLoop.Host(settings.sysRoot(), folders, new Journal(given.stateDir(), bootId)),
                clock,
                changes::release));
        reconciler = new Reconciler(
                new Reconciler.Host(bootId, driver, proc, folders),
                cluster,
                power,
                sink,
                clock,
                () -> UUID.randomUUID().toString());
        loop = Thread.ofPlatform().name("agent-" + settings.node()).daemon().unstarted(() -> run(driver));
    }

    /**
     * Returns at once, without waiting for the API server, the GpuNode or the driver.
     *
     * @throws IOException if the boot ID cannot be read
     */
    public static Agent start(KubernetesClient client, AgentSettings settings, GpuDriver driver) throws IOException {
        return started(new Agent(client, settings, driver, Optional.empty()));
    }

    /** The same, with phases, energy and power control. The journal of changed settings is kept in {@code stateDir}. */
    public static Agent start(
            KubernetesClient client, AgentSettings settings, GpuDriver driver, PowerDriver power, Path stateDir)
            throws IOException {
        return started(new Agent(client, settings, driver, Optional.of(new Power(power, stateDir))));
    }

    private static Agent started(Agent agent) {
        agent.loop.start();
        return agent;
    }

    /** The metrics, in Prometheus' text format. */
    public String metrics() {
        return reconciler.metrics();
    }

    /** False while one piece of the loop's work has taken a minute or more. The API server has no bearing on it. */
    public boolean isHealthy() {
        return !monitor.isStuck();
    }

    /** Waits until the agent is closed, or its loop has died of an {@link Error}. */
    public void join() throws InterruptedException {
        loop.join();
    }

    /** Restores every setting that the agent has changed, and changes none from then on. */
    public void giveHardwareBack() {
        power.ifPresent(PowerLoop::close);
    }

    @Override
    public void close() {
        giveHardwareBack();
        closed = true;
        changes.release();
        try {
            if (!loop.join(STOP_WAIT)) {
                loop.interrupt();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        cluster.close();
        events.close();
    }

    /** Opens the driver, so that what an earlier run left changed is restored even if the API server is away. */
    private static boolean open(GpuDriver driver) {
        try {
            driver.read();
            return true;
        } catch (DriverException e) {
            LOG.debug("The first pass will report that there is no driver", e);
            return false;
        }
    }

    private void run(GpuDriver driver) {
        monitor.run(() -> open(driver));
        try {
            boolean news = true;
            while (!closed) {
                news = changes.tryAcquire(pass(news).toNanos(), TimeUnit.NANOSECONDS);
                if (news) {
                    changes.drainPermits();
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private Duration pass(boolean news) {
        try {
            Optional<Cluster.View> view = cluster.view();
            if (view.isEmpty()) {
                return RETRY;
            }
            view.get().node().map(StoredNode::uid).ifPresent(sink::nodeIs);
            Duration untilPass = monitor.run(() -> {
                Optional<Duration> spared = news ? Optional.empty() : reconciler.glance(uptime());
                return spared.orElseGet(() -> reconciler.pass(view.get(), uptime()));
            });
            Duration untilBeat = heartbeat.beat(view.get().node().map(StoredNode::uid), uptime());
            return Collections.min(List.of(untilPass, untilBeat));
        } catch (RuntimeException e) {
            LOG.error("A pass failed, and will be made again", e);
            return RETRY;
        }
    }

    private Duration uptime() {
        return Duration.ofNanos(System.nanoTime() - startNanos);
    }
}
