package dev.berth.agent.dra;

import dev.berth.agent.admission.GrantLedger;
import dev.berth.agent.cap.BudgetFile;
import dev.berth.agent.cap.CapFlags;
import dev.berth.agent.cap.PodCap;
import dev.berth.agent.gpu.ContainerDriver;
import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.agent.host.PodCgroups;
import dev.berth.api.Alarm;
import dev.berth.api.Enforcement;
import dev.berth.api.GrantAnswer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives pods their budgets and the driver's limits, and keeps both up to date. */
final class CapEnforcer {
    private static final Logger LOG = LoggerFactory.getLogger(CapEnforcer.class);
    private static final int FIRST_DRIVER_WITH_LIMITS = 615;

    private static final Pattern MAJOR_VERSION = Pattern.compile("\\d{1,9}");

    /** The cgroups that were last limited for a pod, and whether the driver took that. */
    private record DriverLimit(List<Path> cgroups, boolean enforced, CompletableFuture<Boolean> holds) {}

    private final ClaimStore store;
    private final ContainerDriver driver;
    private final PodCgroups cgroups;
    private final Runnable onChange;
    private final Map<String, PodCap> caps = new HashMap<>();
    private final Map<String, DriverLimit> limits = new ConcurrentHashMap<>();

    CapEnforcer(ClaimStore store, ContainerDriver driver, PodCgroups cgroups, Runnable onChange) {
        this.store = store;
        this.driver = driver;
        this.cgroups = cgroups;
        this.onChange = onChange;
    }

    /**
     * Sets the cap up before the pod's first container starts, and returns whether the pod has one. Any thread may call
     * it. The kubelet prepares a running pod again after a restart, and that pod keeps what it has.
     */
    boolean start(GrantAnswer booking, GpuSnapshot snapshot, Optional<Long> contextMiB) throws IOException {
        BudgetFile budget = store.budgetOf(booking.pod().uid());
        if (contextMiB.isPresent() && store.isNew(booking.pod().uid())) {
            budget.create(booking.gpus().stream()
                    .map(use -> new BudgetFile.Allowance(
                            use.uuid(),
                            use.vramMiB(),
                            Alarm.toleratedMiB(use.vramMiB()),
                            snapshot.gpu(use.uuid())
                                    .map(gpu -> gpu.memory().totalMiB())
                                    .orElse(use.vramMiB()),
                            contextMiB.get()))
                    .toList());
            limitByDriver(booking, snapshot, true).join();
            onChange.run();
        }
        return Files.exists(budget.path());
    }

    void beforeSnapshot(GrantLedger ledger) {
        caps.keySet().removeIf(id -> ledger.answer(id).isEmpty());
        limits.keySet().removeIf(id -> ledger.answer(id).isEmpty());
        for (GrantAnswer booking : ledger.bookings()) {
            try {
                PodCap cap = caps.computeIfAbsent(booking.id(), _ -> {
                    BudgetFile budget = store.budgetOf(booking.pod().uid());
                    return budget.path().toFile().exists() ? new PodCap(budget) : null;
                });
                if (cap != null) {
                    cap.noteCharges(booking);
                }
            } catch (IOException e) {
                LOG.debug("Cannot read the budget of {}", booking.pod().qualifiedName(), e);
            }
        }
    }

    /** Returns the ledger with each pod's cap. {@code enforced} is false under a policy that only warns of overruns. */
    GrantLedger update(GrantLedger ledger, GpuSnapshot snapshot, boolean enforced, long bareContextMiB) {
        GrantLedger next = ledger;
        for (GrantAnswer booking : ledger.bookings()) {
            PodCap cap = caps.get(booking.id());
            try {
                Optional<GrantAnswer.Cap> state = Optional.empty();
                if (cap != null) {
                    Long suggestedMiB = cap.update(booking, snapshot, enforced, bareContextMiB)
                            .orElse(null);
                    boolean byDriver =
                            limitByDriver(booking, snapshot, enforced).getNow(false);
                    state = Optional.of(
                            new GrantAnswer.Cap(byDriver ? Enforcement.Driver : Enforcement.Library, suggestedMiB));
                }
                next = next.cap(booking.id(), state.filter(_ -> enforced));
            } catch (IOException e) {
                LOG.warn("Cannot update the budget of {}: {}", booking.pod().qualifiedName(), e.toString());
            }
        }
        return next;
    }

    void setFrozen(String grantId, String podUid, boolean frozen) {
        BudgetFile budget = store.budgetOf(podUid);
        try {
            if (Files.exists(budget.path())) {
                caps.computeIfAbsent(grantId, _ -> new PodCap(budget)).setFrozen(frozen);
            }
        } catch (IOException e) {
            LOG.warn("Cannot update the budget of the grant {}: {}", grantId, e.toString());
        }
    }

    CapFlags flagsOf(String grantId) {
        PodCap cap = caps.get(grantId);
        try {
            return cap == null ? CapFlags.NONE : cap.flags();
        } catch (IOException e) {
            LOG.debug("Cannot read the budget of the grant {}", grantId, e);
            return CapFlags.NONE;
        }
    }

    private CompletableFuture<Boolean> limitByDriver(GrantAnswer booking, GpuSnapshot snapshot, boolean enforced) {
        boolean offered = snapshot.driverVersion()
                .map(MAJOR_VERSION::matcher)
                .filter(major -> major.lookingAt() && Integer.parseInt(major.group()) >= FIRST_DRIVER_WITH_LIMITS)
                .isPresent();
        List<Path> folders = offered ? cgroupsOf(booking) : List.of();
        if (folders.isEmpty()) {
            return CompletableFuture.completedFuture(false);
        }
        return limits.compute(
                        booking.id(),
                        (_, last) -> last != null && last.cgroups.equals(folders) && last.enforced == enforced
                                ? last
                                : new DriverLimit(folders, enforced, setLimits(booking, folders, enforced, last)))
                .holds;
    }

    /** The driver may be slow, so the calls run on a thread of their own, after those for the pod's earlier limit. */
    private CompletableFuture<Boolean> setLimits(
            GrantAnswer booking, List<Path> folders, boolean enforced, @Nullable DriverLimit last) {
        CompletableFuture<Boolean> holds = (last == null ? CompletableFuture.completedFuture(false) : last.holds)
                .thenApplyAsync(
                        _ -> booking.gpus().stream()
                                .allMatch(use -> folders.stream()
                                        .allMatch(folder -> driver.limitMemory(
                                                use.uuid(), folder.toString(), PodCap.limitBytes(use, enforced)))),
                        Thread::startVirtualThread);
        var _ = holds.thenRun(onChange);
        return holds;
    }

    /** Under the kernel's dmem controller a container's own cgroup hides the pod's limit, so it is limited too. */
    private List<Path> cgroupsOf(GrantAnswer booking) {
        return cgroups.folder(booking.pod().uid()).stream()
                .flatMap(pod -> Stream.concat(
                        Stream.of(pod),
                        PodCgroups.subfolders(pod).stream()
                                .filter(container -> Files.exists(container.resolve("dmem.max")))))
                .toList();
    }
}
