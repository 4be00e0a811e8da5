package dev.berth.agent.scheduling;

import dev.berth.agent.boost.GpuPod;
import dev.berth.agent.boost.SchedulerCounts;
import dev.berth.agent.boost.SchedulerState;
import dev.berth.agent.journal.Journal;
import dev.berth.agent.phase.CardLook;
import dev.berth.agent.phase.Look;
import dev.berth.agent.power.Plan;
import dev.berth.api.MlPhase;
import dev.berth.api.PowerPolicySpec.CpuScheduler;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs the CPU scheduling on a thread of its own, because attaching can take seconds in which the cards need looking after. */
public final class CpuLoop {
    private static final Logger LOG = LoggerFactory.getLogger(CpuLoop.class);

    /**
     * What the latest look at the node showed.
     *
     * @param pods by UID, as are the priorities
     * @param busIds by the cards' UUIDs
     */
    public record News(
            CpuScheduler asked,
            Look look,
            Map<String, Plan.PodPlan> pods,
            Map<String, Integer> priorities,
            Map<String, String> busIds) {
        public static News noPods(CpuScheduler asked) {
            return new News(asked, new Look(Duration.ZERO, List.of(), Map.of()), Map.of(), Map.of(), Map.of());
        }
    }

    private final BlockingQueue<Optional<News>> latest = new ArrayBlockingQueue<>(1);
    private final Thread thread = Thread.ofPlatform().name("cpu").daemon().unstarted(this::run);
    private final CpuScheduling scheduling;
    private final NumaLayout numa;
    private boolean stopped;

    public CpuLoop(Path sysRoot, Journal journal) {
        scheduling = new CpuScheduling(sysRoot, journal, new SchedExt(sysRoot));
        numa = new NumaLayout(sysRoot);
    }

    /** The weights that an earlier run left raised are put back at once, with or without an API server. */
    public void start() {
        thread.start();
    }

    /** Never waits. News that was not got to is replaced. */
    public void offer(News news) {
        post(Optional.of(news));
    }

    public SchedulerState state() {
        return scheduling.state();
    }

    public SchedulerCounts counts() {
        return scheduling.counts();
    }

    /** Returns once the scheduler is detached and the weights are back. */
    public void stop() throws InterruptedException {
        post(Optional.empty());
        thread.join();
    }

    private synchronized void post(Optional<News> news) {
        if (!stopped) {
            stopped = news.isEmpty();
            latest.clear();
            latest.add(news);
        }
    }

    private void run() {
        try (scheduling) {
            for (Optional<News> news = Optional.of(News.noPods(CpuScheduler.Default));
                    news.isPresent();
                    news = latest.take()) {
                pass(news.get());
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void pass(News news) {
        try {
            List<GpuPod> pods = news.asked() == CpuScheduler.Default
                    ? List.of()
                    : news.pods().entrySet().stream()
                            .map(pod -> pod(news, pod.getKey(), pod.getValue().phase()))
                            .toList();
            scheduling.pass(news.asked(), pods, news.look().at());
        } catch (RuntimeException e) {
            LOG.error("A pass of the CPU scheduling failed, and will be made again", e);
        }
    }

    private GpuPod pod(News news, String uid, MlPhase phase) {
        Set<Long> pids = new HashSet<>();
        List<String> busIds = new ArrayList<>();
        for (CardLook card : news.look().cards()) {
            Set<Long> own = card.pidsByPod().get(uid);
            if (own != null) {
                pids.addAll(own);
                Optional.ofNullable(news.busIds().get(card.uuid())).ifPresent(busIds::add);
            }
        }
        return new GpuPod(
                uid,
                news.priorities().getOrDefault(uid, 0),
                phase,
                news.look().activity(uid).cpuCores(),
                pids,
                numa.cpusNear(busIds));
    }
}
