package dev.berth.agent.tuning;

import dev.berth.agent.boost.SchedulerCounts;
import dev.berth.agent.boost.SchedulerState;
import dev.berth.agent.cpu.CpuFrequency;
import dev.berth.agent.cpu.PodCgroups;
import dev.berth.agent.energy.Books;
import dev.berth.agent.gpu.Glance;
import dev.berth.agent.gpu.Knob;
import dev.berth.agent.gpu.PowerDriver;
import dev.berth.agent.host.SharedFolders;
import dev.berth.agent.journal.Journal;
import dev.berth.agent.phase.CardLook;
import dev.berth.agent.phase.Look;
import dev.berth.agent.power.Governor;
import dev.berth.agent.power.Plan;
import dev.berth.agent.scheduling.CpuLoop;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.PowerPolicySpec;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Looks, books, plans and tunes, on a thread of its own. The agent's main loop only hands it news and takes reports. */
public final class PowerLoop implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(PowerLoop.class);
    private static final Duration WITHOUT_ASSIGNMENT = Duration.ofMillis(200);
    private static final Duration RESTORE_WAIT = Duration.ofSeconds(10);

    /** Where the host's files are. */
    public record Host(Path sysRoot, SharedFolders folders, Journal journal) {}

    private final ExecutorService threads = Executors.newCachedThreadPool(
            Thread.ofPlatform().name("power-", 0).daemon().factory());
    private final Semaphore news = new Semaphore(0);
    private final long startNanos = System.nanoTime();
    private final Governor governor = new Governor();
    private final Repose repose = new Repose();
    private final InstantSource clock;
    private final Runnable onNews;
    private final Lookout lookout;
    private final Tuners tuners;
    private final ClockLocks locks;
    private final CpuLoop cpu;
    private final Thread loop = Thread.ofPlatform().name("power").daemon().unstarted(this::run);
    private PowerPolicySpec policy = PowerPolicySpec.DEFAULTS;
    private volatile @Nullable Books books;
    private volatile @Nullable Assignment assignment;
    private volatile @Nullable PowerReport report;
    private volatile List<Glance> glances = List.of();
    private volatile boolean closed;

    private PowerLoop(PowerDriver driver, Host host, InstantSource clock, Runnable onNews) {
        this.clock = clock;
        this.onNews = onNews;
        cpu = new CpuLoop(host.sysRoot(), host.journal());
        lookout = new Lookout(driver, threads, new PodCgroups(host.sysRoot()), host.folders());
        tuners = new Tuners(driver, host.journal(), new CpuFrequency(host.sysRoot(), host.journal()), threads);
        locks = new ClockLocks(tuners, host.journal().sibling("unlocked-clocks"));
    }

    /** What an earlier run left changed is restored at once, with or without an API server. {@code onNews} runs when a phase or the condition changes. */
    public static PowerLoop start(PowerDriver driver, Host host, InstantSource clock, Runnable onNews) {
        PowerLoop power = new PowerLoop(driver, host, clock, onNews);
        power.cpu.start();
        power.loop.start();
        return power;
    }

    /** The books go on from the first {@code stored} that is given. */
    public void assign(Assignment next, GpuNodeStatus stored, String bootId) {
        if (books == null) {
            Books opened = new Books(PowerReport.usageIn(stored), bootId.equals(stored.bootId()));
            report = new PowerReport(
                    opened.usage(),
                    next.spec().policyOrDefaults().mode(),
                    List.of(),
                    List.of(),
                    SchedulerState.HANDS_OFF);
            books = opened;
        }
        Assignment last = assignment;
        assignment = next;
        if (last == null || !last.spec().policyOrDefaults().equals(next.spec().policyOrDefaults())) {
            news.release();
        }
    }

    /** Takes the main loop's latest glance at the cards; empty if it has none. */
    public void show(List<Glance> latest) {
        glances = latest;
    }

    /** The latest phases and totals; empty before the first assignment. */
    public Optional<PowerReport> report() {
        return Optional.ofNullable(report);
    }

    /** What the sched_ext scheduler has done. */
    public SchedulerCounts schedulerCounts() {
        return cpu.counts();
    }

    /** Gives the hardware back. What cannot be restored in time stays in the journal for the next start. */
    @Override
    public void close() {
        closed = true;
        news.release();
        try {
            cpu.stop();
            loop.join();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void run() {
        try {
            while (!closed) {
                if (news.tryAcquire(guardedPass().toNanos(), TimeUnit.NANOSECONDS)) {
                    news.drainPermits();
                }
            }
            giveBack();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            threads.shutdown();
        }
    }

    private Duration guardedPass() throws InterruptedException {
        Assignment current = assignment;
        Books open = books;
        if (current != null && open != null) {
            try {
                return pass(current, open);
            } catch (RuntimeException e) {
                LOG.error("A look at the cards' power failed, so they are left as found", e);
                cpu.offer(CpuLoop.News.noPods(current.spec().policyOrDefaults().cpuScheduler()));
            }
        }
        tuners.follow(Tuners.AS_FOUND, false, uptime());
        return current == null ? WITHOUT_ASSIGNMENT : current.pollInterval();
    }

    private Duration pass(Assignment current, Books open) throws InterruptedException {
        if (!current.spec().policyOrDefaults().equals(policy)) {
            policy = current.spec().policyOrDefaults();
            tuners.forgetRefusals();
        } else if (repose.sparesLook(policy, glances, uptime())) {
            return current.pollInterval();
        }
        Books.Payers payers = current.payers();
        Look look = lookout.take(current, locks, this::uptime, clock);
        Plan plan = governor.next(look, open.meter(look, payers), policy);
        repose.looked(governor.latestByPod(), look.at());
        List<Trouble> troubles = tuners.follow(plan, policy.mode() != PowerPolicySpec.Mode.Observe, look.at());
        cpu.offer(
                new CpuLoop.News(policy.cpuScheduler(), look, plan.pods(), current.priorityByPod(), lookout.busIds()));
        open.follow(look.at(), plan);
        open.close(payers.pods().keySet(), clock.instant());
        PowerReport last = report;
        PowerReport next = new PowerReport(open.usage(), policy.mode(), troubles, maybeLocked(look), cpu.state());
        report = next;
        if (last == null || next.isNewsAfter(last)) {
            onNews.run();
        }
        return plan.nextLook(current.pollInterval());
    }

    /** The GPUs with pods whose graphics clock is left alone, because it may be locked. */
    private List<String> maybeLocked(Look look) {
        return look.cards().stream()
                .filter(gpu -> policy.mode() != PowerPolicySpec.Mode.Observe
                        && !gpu.pidsByPod().isEmpty())
                .map(CardLook::uuid)
                .filter(uuid -> locks.mayBeLocked(uuid, Knob.GraphicsClock))
                .toList();
    }

    private void giveBack() throws InterruptedException {
        Duration deadline = uptime().plus(RESTORE_WAIT);
        do {
            tuners.follow(Tuners.AS_FOUND, false, uptime());
            Thread.sleep(10);
        } while (!tuners.settled() && uptime().compareTo(deadline) < 0);
        tuners.follow(Tuners.AS_FOUND, false, uptime())
                .forEach(trouble -> LOG.warn("Left for the next start: {}", trouble.message()));
    }

    private Duration uptime() {
        return Duration.ofNanos(System.nanoTime() - startNanos);
    }
}
