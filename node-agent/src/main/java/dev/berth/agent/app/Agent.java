package dev.berth.agent.app;

import dev.berth.agent.cpu.CpuController;
import dev.berth.agent.cpu.bpf.SchedExtLoader;
import dev.berth.agent.dra.DraPlugin;
import dev.berth.agent.dra.DraSettings;
import dev.berth.agent.dra.KubeletPlugin;
import dev.berth.agent.freeze.FreezeHost;
import dev.berth.agent.freeze.local.FreezeCheck;
import dev.berth.agent.freeze.local.LocalFreezeHost;
import dev.berth.agent.gpu.ContainerDriver;
import dev.berth.agent.gpu.DriverException;
import dev.berth.agent.gpu.GpuDriver;
import dev.berth.agent.gpu.PowerDriver;
import dev.berth.agent.gpu.health.FaultStore;
import dev.berth.agent.host.DriverFiles;
import dev.berth.agent.host.HostSettings;
import dev.berth.agent.host.Journal;
import dev.berth.agent.host.PodCgroups;
import dev.berth.agent.host.ProcFiles;
import dev.berth.agent.host.SharedFolders;
import dev.berth.agent.kube.KubernetesEventSink;
import dev.berth.agent.kube.LeaseRenewer;
import dev.berth.agent.kube.NodeClient;
import dev.berth.agent.kube.StoredGpuNode;
import dev.berth.agent.kube.WatchingNodeClient;
import dev.berth.agent.power.PowerController;
import dev.berth.agent.telemetry.TelemetryReader;
import dev.berth.kube.EventPublisher;
import dev.berth.kube.RestClient;
import dev.berth.request.Comparables;
import java.io.IOException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs the loop of one node's agent. Several agents can run in one JVM. The caller closes the client and the driver.
 */
public final class Agent implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Agent.class);
    private static final Duration RETRY = Duration.ofSeconds(1);
    private static final Duration STOP_WAIT = Duration.ofSeconds(5);

    /** What a full agent controls on its node, beyond reading the GPUs. */
    public record Controls(PowerDriver power, ContainerDriver containers, DraSettings dra) {}

    private final Semaphore wakeUps = new Semaphore(0);
    private final AtomicBoolean changed = new AtomicBoolean(true);
    private final long startNanos = System.nanoTime();
    private final LoopMonitor monitor = new LoopMonitor(this::uptime);
    private final EventPublisher events;
    private final KubernetesEventSink sink;
    private final WatchingNodeClient cluster;
    private final LeaseRenewer lease;
    private final NodeSync sync;
    private final Optional<PowerController> power;
    private final Optional<DraPlugin> plugin;
    private final Thread loop;
    private volatile boolean closed;

    private Agent(RestClient client, AgentSettings settings, GpuDriver driver, Optional<Controls> control)
            throws IOException {
        InstantSource clock = InstantSource.system();
        ProcFiles proc = new ProcFiles(settings.procRoot());
        String bootId = proc.bootId();
        EventPublisher publisher = new EventPublisher(client, "berth-agent", clock);
        sink = new KubernetesEventSink(publisher, settings.node());
        SharedFolders folders = new SharedFolders(
                settings.kubeletRoot(), control.map(given -> given.dra().stateDir()));
        events = publisher;
        cluster = new WatchingNodeClient(client, settings.node(), this::onChange, wakeUps::release);
        lease = new LeaseRenewer(client, settings.namespace(), settings.node(), clock);
        Optional<NodeSync.PowerParts> powerParts =
                control.map(given -> startPower(given, settings, folders, bootId, clock));
        plugin = control.isPresent() ? startPlugin(control.get(), settings, driver) : Optional.empty();
        power = powerParts.map(NodeSync.PowerParts::controller);
        FaultStore faults = control.<FaultStore>map(
                        given -> new FaultFile(given.dra().stateDir(), bootId))
                .orElse(FaultStore.NONE);
        sync = new NodeSync(
                new NodeSync.Host(
                        bootId,
                        driver,
                        proc,
                        folders,
                        faults,
                        control.map(given -> freezeHost(given.dra(), settings, driver, bootId))),
                cluster,
                powerParts,
                plugin.<KubeletPlugin>map(started -> started).orElse(KubeletPlugin.NONE),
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
    public static Agent start(RestClient client, AgentSettings settings, GpuDriver driver) throws IOException {
        return started(new Agent(client, settings, driver, Optional.empty()));
    }

    /** Starts an agent that also detects phases, counts energy, controls power and serves the kubelet. */
    public static Agent start(RestClient client, AgentSettings settings, GpuDriver driver, Controls controls)
            throws IOException {
        return started(new Agent(client, settings, driver, Optional.of(controls)));
    }

    private Optional<DraPlugin> startPlugin(Controls given, AgentSettings settings, GpuDriver driver)
            throws IOException {
        return given.dra().required() || given.dra().hasPreparedClaims()
                ? Optional.of(DraPlugin.start(
                        given.dra(), driver, given.containers(), new PodCgroups(settings.sysRoot()), this::onChange))
                : Optional.empty();
    }

    private FreezeHost freezeHost(DraSettings host, AgentSettings settings, GpuDriver driver, String bootId) {
        return new LocalFreezeHost(
                host.stateDir(),
                bootId,
                settings.procRoot(),
                new PodCgroups(settings.sysRoot()),
                () -> FreezeCheck.in(
                        host.capDir(),
                        DriverFiles.find(host.hostRoot()).map(files -> files.library("libcuda")),
                        driver),
                this::onChange);
    }

    private NodeSync.PowerParts startPower(
            Controls given, AgentSettings settings, SharedFolders folders, String bootId, InstantSource clock) {
        HostSettings host =
                new HostSettings(settings.sysRoot(), new Journal(given.dra().stateDir(), bootId));
        CpuController cpu = CpuController.start(host, new SchedExtLoader(settings.sysRoot()));
        return new NodeSync.PowerParts(
                new TelemetryReader(given.power(), host.cgroups(), folders, clock),
                new PowerController(given.power(), host, cpu, clock, this::uptime));
    }

    private static Agent started(Agent agent) {
        agent.loop.start();
        return agent;
    }

    /** Returns the metrics in Prometheus' text format. */
    public String metrics() {
        return sync.metrics();
    }

    /** Returns false if one poll has taken a minute or more. A slow API server does not make the agent unhealthy. */
    public boolean isHealthy() {
        return !monitor.isStuck();
    }

    /** Waits until the agent is closed, or its loop has died of an {@link Error}. */
    public void join() throws InterruptedException {
        loop.join();
    }

    /** Restores every setting that the agent has changed, and changes none from then on. */
    public void restoreSettings() {
        power.ifPresent(PowerController::close);
    }

    boolean hasFrozenPods() {
        return sync.finalThaw().hasFrozenPods();
    }

    /** Thaws each frozen pod whose grant fits, whatever the GpuNode asks for, and waits for that. */
    void thawPods(Duration timeout) {
        CompletableFuture<Void> done = sync.finalThaw().request();
        onChange();
        done.completeOnTimeout(null, timeout.toMillis(), TimeUnit.MILLISECONDS).join();
    }

    @Override
    public void close() {
        restoreSettings();
        closed = true;
        wakeUps.release();
        try {
            if (!loop.join(STOP_WAIT)) {
                loop.interrupt();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        plugin.ifPresent(DraPlugin::close);
        cluster.close();
        events.close();
    }

    /** Restores what an earlier run of the agent left changed, which must not wait for the API server. */
    private Duration restoreWithoutCluster(GpuDriver driver) {
        sync.recover(uptime());
        try {
            driver.read();
            power.ifPresent(PowerController::restore);
        } catch (DriverException e) {
            LOG.debug("The first sync will report that there is no driver", e);
        }
        return RETRY;
    }

    private void run(GpuDriver driver) {
        monitor.run(() -> restoreWithoutCluster(driver));
        try {
            while (!closed) {
                if (wakeUps.tryAcquire(poll(driver, changed.getAndSet(false)).toNanos(), TimeUnit.NANOSECONDS)) {
                    // A sync during a write can answer nothing, so another would have to follow it.
                    cluster.awaitWrite();
                    wakeUps.drainPermits();
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private Duration poll(GpuDriver driver, boolean changed) {
        try {
            Optional<NodeClient.View> view = cluster.view();
            if (view.isEmpty()) {
                return monitor.run(() -> restoreWithoutCluster(driver));
            }
            Optional<String> nodeUid = view.get().node().map(StoredGpuNode::uid);
            nodeUid.ifPresent(sink::setNodeUid);
            Duration untilPoll = monitor.run(() -> sync.poll(view.get(), changed, uptime()));
            return Comparables.min(untilPoll, lease.renewIfDue(nodeUid, uptime()));
        } catch (RuntimeException e) {
            LOG.error("A poll failed, and will be tried again", e);
            return RETRY;
        }
    }

    /** Has the loop sync at once. */
    private void onChange() {
        changed.set(true);
        wakeUps.release();
    }

    private Duration uptime() {
        return Duration.ofNanos(System.nanoTime() - startNanos);
    }
}
