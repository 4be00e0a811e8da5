package dev.berth.operator.loop;

import dev.berth.operator.cluster.ClusterCache;
import dev.berth.operator.grants.News;
import dev.berth.operator.state.GpuNodeRecord;
import dev.berth.operator.state.PodRecord;
import dev.berth.operator.state.WorkloadRecord;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;

/** Gathers the changes in the caches until the loop takes them. Those that call for nothing wait for the next tick. */
final class Inbox {
    private final Predicate<String> isGpuNode;
    private List<PodRecord> arrivals = new ArrayList<>();
    private Set<String> bereft = new HashSet<>();
    private Set<String> reports = new HashSet<>();
    private boolean upset;
    private boolean changed;

    Inbox(Predicate<String> isGpuNode) {
        this.isGpuNode = isGpuNode;
    }

    static Inbox of(ClusterCache cache) {
        Inbox inbox = new Inbox(name -> cache.gpuNodes().named(name).isPresent());
        cache.pods().listen(inbox::pod);
        cache.gpuNodes().listen((_, after) -> inbox.gpuNode(after.map(GpuNodeRecord::name)));
        cache.workloads().listen((_, after) -> inbox.workload(after));
        cache.onSettingChange(inbox::setting);
        return inbox;
    }

    /** Waits for a change for so long at most, and is empty if there was none. */
    synchronized Optional<News> take(Duration patience) throws InterruptedException {
        long end = System.nanoTime() + patience.toNanos();
        while (!changed && end - System.nanoTime() > 0) {
            TimeUnit.NANOSECONDS.timedWait(this, end - System.nanoTime());
        }
        Optional<News> news = changed ? Optional.of(new News(arrivals, bereft, reports, upset)) : Optional.empty();
        arrivals = new ArrayList<>();
        bereft = new HashSet<>();
        reports = new HashSet<>();
        upset = false;
        changed = false;
        return news;
    }

    synchronized void pod(Optional<PodRecord> before, Optional<PodRecord> after) {
        PodRecord pod = after.or(() -> before).orElseThrow();
        if (pod.berth().isEmpty()) {
            upset |= after.isPresent()
                    && takesRoom(pod)
                    && before.filter(old -> old.boundTo().equals(pod.boundTo())
                                    && old.footprint().equals(pod.footprint()))
                            .isEmpty();
        } else if (after.isEmpty() || !pod.live() || pod.displacement().isPresent()) {
            Optional.ofNullable(pod.ref().owner()).ifPresent(bereft::add);
        } else if (before.isEmpty()) {
            arrivals.add(pod);
        } else if (!pod.gated() && pod.berth().get().health().unschedulable().isEmpty()) {
            return;
        }
        wake();
    }

    synchronized void workload(Optional<WorkloadRecord> after) {
        if (after.filter(Inbox::asksNothing).isEmpty()) {
            wake();
        }
    }

    private static boolean asksNothing(WorkloadRecord workload) {
        return !workload.suspended()
                && !workload.deleting()
                && workload.checkpointRequest().isEmpty()
                && workload.status().displaced() == null
                && !WorkloadRecord.POD_REFUSED.equals(workload.status().reason());
    }

    private boolean takesRoom(PodRecord pod) {
        return pod.boundTo()
                .filter(node ->
                        isGpuNode.test(node) || !pod.footprint().antiAffinity().isEmpty())
                .isPresent();
    }

    private synchronized void gpuNode(Optional<String> name) {
        name.ifPresent(reports::add);
        wake();
    }

    private synchronized void setting() {
        upset = true;
        wake();
    }

    private synchronized void wake() {
        changed = true;
        notifyAll();
    }
}
