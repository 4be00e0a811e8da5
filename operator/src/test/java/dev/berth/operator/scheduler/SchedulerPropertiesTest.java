package dev.berth.operator.scheduler;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.GpuShare;
import dev.berth.operator.placement.Allocation;
import dev.berth.operator.placement.Gpu;
import dev.berth.operator.placement.PlacementPolicy;
import dev.berth.operator.queue.WaitReason;
import dev.berth.operator.queue.WaitStatus;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import net.jqwik.api.statistics.Statistics;

/** Random arrivals, endings and priorities, judged by sums that share no code with the scheduler. */
class SchedulerPropertiesTest {
    @Property(tries = 120, seed = "20261", shrinking = ShrinkingMode.OFF)
    void noGpuIsOverbookedNoRequestLostAndNoPreemptionNeedlessOrUpward(@ForAll long seed) {
        Random random = new Random(seed);
        Cluster cluster = new Cluster();
        cluster.placement = PlacementPolicy.values()[random.nextInt(3)];
        cluster.maxPods = 2 + random.nextInt(5);
        for (int node = random.nextInt(3); node >= 0; node--) {
            cluster.node(
                    "n" + node,
                    random.ints(1 + random.nextInt(3), 1, 4)
                            .map(size -> size * 8)
                            .toArray());
        }
        int preemptions = 0;
        for (int tick = 0; tick < 600 && (tick < 60 || !cluster.jobs.isEmpty()); tick++) {
            cluster.now = cluster.now.plusSeconds(random.nextInt(10));
            for (int arrival = tick < 60 ? random.nextInt(3) : 0; arrival > 0; arrival--) {
                arrive(cluster, "job-" + tick + "-" + arrival, random);
            }
            moveOn(cluster, random, tick < 60 ? 12 : 2);
            Map<String, Verdict> plan = cluster.plan();
            assertThat(plan.keySet())
                    .containsExactlyInAnyOrderElementsOf(cluster.jobs.values().stream()
                            .filter(job -> job.place == null)
                            .map(job -> job.name)
                            .toList());
            preemptions += judgeAndApply(cluster, plan);
            cluster.nodes.forEach((node, gpus) -> assertWithinLimits(cluster, node));
        }

        assertThat(cluster.jobs.keySet()).as("jobs that never ran to their end").isEmpty();
        Statistics.label("preempted").collect(preemptions > 0);
        Statistics.label("preempted").coverage(coverage -> coverage.check(true).percentage(share -> share > 80));
    }

    private static void arrive(Cluster cluster, String name, Random random) {
        String vram = switch (random.nextInt(8)) {
            case 0 -> "whole";
            case 1 -> (1 + random.nextInt(100)) + "%";
            default -> (1 + random.nextInt(14_000)) + "Mi";
        };
        Cluster.Job job = cluster.add(name, vram, random.nextInt(5) - 2).gpus(random.nextInt(6) == 0 ? 2 : 1);
        job.preemptible = random.nextInt(6) > 0;
        job.milliCpu = random.nextInt(4) * 1000L;
    }

    /** Jobs end, victims take their time to go, and what has gone is queued again. */
    private static void moveOn(Cluster cluster, Random random, int meanTicks) {
        cluster.jobs.values().removeIf(job -> job.place != null && job.state == null && random.nextInt(meanTicks) == 0);
        for (Cluster.Job job : cluster.jobs.values()) {
            if (job.state == Allocation.State.LEAVING && random.nextBoolean()) {
                job.place = null;
                job.state = null;
            } else if (job.state == Allocation.State.CHECKPOINTING && random.nextBoolean()) {
                job.state = Allocation.State.LEAVING;
            }
        }
    }

    private static int judgeAndApply(Cluster cluster, Map<String, Verdict> plan) {
        // The cluster as it will be once all that is planned so far has happened.
        Map<String, Verdict.Place> later = new HashMap<>();
        cluster.jobs.values().stream()
                .filter(job -> job.place != null && job.state != Allocation.State.LEAVING)
                .forEach(job -> later.put(job.name, job.place));
        Set<String> victims = new HashSet<>();
        boolean anyReservation = false;
        for (Map.Entry<String, Verdict> entry : plan.entrySet()) {
            Cluster.Job job = cluster.jobs.get(entry.getKey());
            anyReservation |= mayBeBoundByAReservation(cluster, plan, job);
            boolean alone = !hasYoungerFellowNominee(cluster, plan, job);
            boolean hasRoom =
                    alone && cluster.nodes.keySet().stream().anyMatch(node -> fits(cluster, job, node, later));
            switch (entry.getValue()) {
                case Verdict.Place place -> {
                    assertThat(place.gpus())
                            .extracting(GpuShare::uuid)
                            .doesNotHaveDuplicates()
                            .hasSize(job.requirement.gpus());
                    job.place = place;
                    later.put(job.name, place);
                }
                case Verdict.MakeRoom room -> {
                    assertThat(hasRoom && !anyReservation && !room.victims().isEmpty())
                            .as("preempts although there is room")
                            .isFalse();
                    if (alone) {
                        judgeVictims(cluster, job, room, later, anyReservation);
                    } else {
                        room.victims().forEach(later::remove);
                    }
                    room.victims()
                            .forEach(victim -> assertThat(victims.add(victim)).isTrue());
                    later.put(job.name, new Verdict.Place(room.node(), room.gpus()));
                }
                case Verdict.Parked(WaitStatus wait) -> {
                    assertThat(hasRoom && !anyReservation && victims.isEmpty())
                            .as("waits although there is room")
                            .isFalse();
                    assertThat(wait.reason() == WaitReason.NoCardFits)
                            .isEqualTo(cluster.nodes.keySet().stream()
                                    .noneMatch(node -> fits(cluster, job, node, Map.of())));
                    anyReservation |=
                            !job.queuedAt.plus(Cluster.BACKFILL_WINDOW).isAfter(cluster.now);
                    if (wait.reason() == WaitReason.NoCardFits) {
                        cluster.jobs.remove(job.name);
                    }
                }
            }
        }
        cluster.jobs.values().stream()
                .filter(job -> job.state != Allocation.State.LEAVING)
                .forEach(job -> job.state = victims.contains(job.name) ? Allocation.State.CHECKPOINTING : null);
        return victims.size();
    }

    /** A nominee is served before older jobs of its priority, but their reservations bind it. */
    private static boolean mayBeBoundByAReservation(Cluster cluster, Map<String, Verdict> plan, Cluster.Job job) {
        return cluster.nominated.contains(job.name)
                && plan.keySet().stream()
                        .map(cluster.jobs::get)
                        .anyMatch(other -> other != null
                                && other.order().compareTo(job.order()) < 0
                                && !cluster.nominated.contains(other.name)
                                && !other.queuedAt.plus(Cluster.BACKFILL_WINDOW).isAfter(cluster.now));
    }

    /** Earlier nominees of one priority hold their memory against each other, whatever their order. */
    private static boolean hasYoungerFellowNominee(Cluster cluster, Map<String, Verdict> plan, Cluster.Job job) {
        return cluster.nominated.contains(job.name)
                && cluster.nominated.stream()
                        .filter(plan::containsKey)
                        .map(cluster.jobs::get)
                        .anyMatch(other -> other != null
                                && other.priority == job.priority
                                && other.order().compareTo(job.order()) > 0);
    }

    private static void judgeVictims(
            Cluster cluster,
            Cluster.Job job,
            Verdict.MakeRoom room,
            Map<String, Verdict.Place> later,
            boolean anyReservation) {
        int highest = room.victims().stream()
                .mapToInt(victim -> cluster.jobs.get(victim).priority)
                .max()
                .orElse(Integer.MIN_VALUE);
        if (!anyReservation
                && !cluster.nominated.contains(job.name)
                && !room.victims().isEmpty()) {
            Map<String, Verdict.Place> withoutLower = new HashMap<>(later);
            withoutLower
                    .keySet()
                    .removeIf(name -> cluster.jobs.get(name).preemptible && cluster.jobs.get(name).priority < highest);
            assertThat(cluster.nodes.keySet())
                    .as("lower priorities would have done")
                    .noneMatch(node -> fits(cluster, job, node, withoutLower));
        }
        room.victims().forEach(later::remove);
        assertThat(fits(cluster, job, room.node(), later))
                .as("the victims make room")
                .isTrue();
        for (String name : room.victims()) {
            Cluster.Job victim = cluster.jobs.get(name);
            assertThat(victim.priority).isLessThan(job.priority);
            assertThat(victim.preemptible).isTrue();
            Map<String, Verdict.Place> spared = new HashMap<>(later);
            spared.put(victim.name, victim.place);
            // Where GPUs are reserved for an older workload, only the chosen ones are known to be open to this one.
            List<Gpu> gpus = cluster.nodes.get(room.node()).stream()
                    .filter(gpu -> !anyReservation
                            || room.gpus().stream()
                                    .anyMatch(share -> share.uuid().equals(gpu.uuid())))
                    .toList();
            assertThat(fits(cluster, job, room.node(), gpus, spared))
                    .as("%s is a needless victim", victim.name)
                    .isFalse();
        }
    }

    private static boolean fits(Cluster cluster, Cluster.Job job, String node, Map<String, Verdict.Place> places) {
        return fits(cluster, job, node, cluster.nodes.get(node), places);
    }

    private static boolean fits(
            Cluster cluster, Cluster.Job job, String node, List<Gpu> gpus, Map<String, Verdict.Place> places) {
        long cpu = places.entrySet().stream()
                .filter(place -> place.getValue().node().equals(node))
                .mapToLong(place -> cluster.jobs.get(place.getKey()).milliCpu)
                .sum();
        long fitting = gpus.stream()
                .filter(gpu -> {
                    List<GpuShare> shares = places.values().stream()
                            .flatMap(place -> place.gpus().stream())
                            .filter(share -> share.uuid().equals(gpu.uuid()))
                            .toList();
                    return shares.size() < cluster.maxPods
                            && shares.stream().mapToLong(GpuShare::vramMiB).sum()
                                            + job.requirement.vram().on(gpu.usableMiB())
                                    <= gpu.usableMiB();
                })
                .count();
        return fitting >= job.requirement.gpus() && cpu + job.milliCpu <= Cluster.MILLI_CPU;
    }

    private static void assertWithinLimits(Cluster cluster, String node) {
        assertThat(cluster.on(node).stream().mapToLong(job -> job.milliCpu).sum())
                .isLessThanOrEqualTo(Cluster.MILLI_CPU);
        for (Gpu gpu : cluster.nodes.get(node)) {
            List<Cluster.Job> sharers =
                    cluster.on(node).stream().filter(job -> job.on(gpu) > 0).toList();
            assertThat(sharers.stream().mapToLong(job -> job.on(gpu)).sum()).isLessThanOrEqualTo(gpu.usableMiB());
            assertThat(sharers)
                    .allMatch(job -> job.on(gpu) == job.requirement.vram().on(gpu.usableMiB()))
                    .hasSizeLessThanOrEqualTo(cluster.maxPods);
        }
    }
}
