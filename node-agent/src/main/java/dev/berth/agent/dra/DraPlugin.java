package dev.berth.agent.dra;

import dev.berth.agent.admission.GrantLedger;
import dev.berth.agent.cap.CapCheck;
import dev.berth.agent.cap.CapFlags;
import dev.berth.agent.cap.CapProver;
import dev.berth.agent.gpu.ContainerDriver;
import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.GpuDriver;
import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.agent.gpu.UnavailableReason;
import dev.berth.agent.host.DriverFiles;
import dev.berth.agent.host.PodCgroups;
import dev.berth.api.PowerPolicySpec;
import io.fabric8.kubernetes.api.model.Condition;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs the DRA plugin. It takes no pod for a GPU until the kubelet has registered it and a CDI device names that GPU. */
public final class DraPlugin implements KubeletPlugin, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(DraPlugin.class);
    private static final Duration RETRY = Duration.ofSeconds(5);

    /** The kubelet can learn of a pod before the agent does. It waits 45 s for an answer. */
    private static final Duration POD_TIMEOUT = Duration.ofSeconds(10);

    private final DraSettings settings;
    private final ContainerDriver driver;
    private final CdiFolder cdi;
    private final CapProver prover;
    private final CapEnforcer caps;
    private final ClaimPreparer preparer;
    private final DraServer server;
    private volatile Map<String, String> cdiNames = Map.of();
    private CompletableFuture<?> resolving = CompletableFuture.allOf();

    /** The last resolution that followed a change. Claims wait for it, but not for the retries for a GPU that is missing. */
    private CompletableFuture<?> afterChange = resolving;

    private List<Object> resolvedFrom = List.of();
    private Duration retryAt = Duration.ZERO;
    private final Runnable onChange;

    private DraPlugin(
            DraSettings settings, GpuDriver gpus, ContainerDriver driver, PodCgroups cgroups, Runnable onChange)
            throws IOException {
        this.settings = settings;
        this.driver = driver;
        this.onChange = onChange;
        cdi = new CdiFolder(settings.hostRoot());
        ClaimStore store = new ClaimStore(settings.stateDir(), settings.podFolderMiB(), cdi);
        Path library = CapProver.install(settings.capDir().resolve(CapCheck.LIBRARY), settings.stateDir());
        prover = new CapProver(
                library,
                uuid -> new CapCheck(
                                settings.capDir().resolve(CapCheck.PROGRAM),
                                library,
                                DriverFiles.find(settings.hostRoot()).map(files -> files.library("libcuda")),
                                gpus)
                        .run(uuid, settings.stateDir()),
                onChange);
        caps = new CapEnforcer(store, driver, cgroups, onChange);
        preparer = new ClaimPreparer(store, caps, library, POD_TIMEOUT);
        server = new DraServer(settings.socket(), preparer, onChange);
    }

    /** {@code onChange} is called whenever the loop should sync. */
    public static DraPlugin start(
            DraSettings settings, GpuDriver gpus, ContainerDriver driver, PodCgroups cgroups, Runnable onChange)
            throws IOException {
        DraPlugin plugin = new DraPlugin(settings, gpus, driver, cgroups, onChange);
        Files.createDirectories(settings.pluginDir());
        // The kubelet registers a plugin again when its socket is new.
        Files.deleteIfExists(settings.socket());
        plugin.server.start();
        return plugin;
    }

    @Override
    public void beforeSnapshot(GrantLedger ledger) {
        caps.beforeSnapshot(ledger);
    }

    @Override
    public GrantLedger update(Input input) {
        prover.update(input.snapshot(), gpu -> settings.required() && isIdle(gpu, input), input.now());
        resolveDevices(input.snapshot(), input.now());
        boolean enforced = input.spec().policyOrDefaults().watchdog().overrun() == PowerPolicySpec.Overrun.Evict;
        try {
            if (afterChange.isDone()) {
                preparer.publish(new ClaimPreparer.Published(
                        input, cdiNames, prover.contextMiB().filter(_ -> enforced)));
            }
        } catch (IOException | UncheckedIOException e) {
            LOG.warn("Cannot remove the folder of a pod that has ended, and will try again: {}", e.toString());
        }
        return caps.update(
                input.ledger(), input.snapshot(), enforced, prover.contextMiB().orElse(0L));
    }

    @Override
    public Optional<UnavailableReason> obstacle(String uuid) {
        if (!settings.required()) {
            return Optional.empty();
        }
        if (prover.holdsUp(uuid)) {
            return Optional.of(UnavailableReason.CAP_CHECK);
        }
        if (!server.isRegistered()) {
            return Optional.of(UnavailableReason.PLUGIN_NOT_REGISTERED);
        }
        return cdiNames.containsKey(uuid) ? Optional.empty() : Optional.of(UnavailableReason.NO_CDI_DEVICE);
    }

    @Override
    public Optional<Condition> condition(List<Condition> previous, Instant now) {
        return Optional.of(prover.condition(previous, now)).filter(_ -> settings.required());
    }

    @Override
    public void setFrozen(String grantId, String podUid, boolean frozen) {
        caps.setFrozen(grantId, podUid, frozen);
    }

    @Override
    public CapFlags capFlags(String grantId) {
        return caps.flagsOf(grantId);
    }

    @Override
    public void close() {
        server.close();
    }

    private static boolean isIdle(GpuDevice gpu, Input input) {
        return CapCheck.mayRunOn(gpu, input.ledger().bookings(), input.spec())
                && input.takesGrants().test(gpu);
    }

    /** This calls the driver, so it runs beside the loop, and only when something has changed or a GPU is still missing. */
    private void resolveDevices(GpuSnapshot snapshot, Duration now) {
        List<String> uuids = snapshot.gpus().stream().map(GpuDevice::uuid).toList();
        String version = snapshot.driverVersion().orElse("");
        List<Object> sources = List.of(uuids, version, cdi.foreignVersions());
        boolean retry = !cdiNames.keySet().containsAll(uuids) && now.compareTo(retryAt) >= 0;
        if (!version.isEmpty() && resolving.isDone() && (retry || !sources.equals(resolvedFrom))) {
            retryAt = now.plus(RETRY);
            resolving = CompletableFuture.runAsync(() -> resolve(uuids, version), Thread::startVirtualThread);
            afterChange = sources.equals(resolvedFrom) ? afterChange : resolving;
            resolvedFrom = sources;
            var _ = resolving.whenComplete((_, _) -> onChange.run());
        }
    }

    private void resolve(List<String> uuids, String version) {
        try {
            cdiNames = new CdiDeviceResolver(cdi, settings.hostRoot()).resolve(uuids, version, driver::minorNumber);
        } catch (IOException | RuntimeException e) {
            LOG.warn("Cannot find the GPUs' CDI devices, and will try again: {}", e.toString());
        }
    }
}
