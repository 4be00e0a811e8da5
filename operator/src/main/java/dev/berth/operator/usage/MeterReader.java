package dev.berth.operator.usage;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.GpuStatus;
import dev.berth.api.Grant;
import dev.berth.api.GrantAnswer;
import dev.berth.api.MlPhase;
import dev.berth.api.PodRef;
import dev.berth.api.PodUsage;
import dev.berth.api.UnmanagedPod;
import dev.berth.api.UsageReading;
import dev.berth.api.UsageReading.Counters;
import dev.berth.api.UsageReading.Holding;
import dev.berth.api.UsageReading.Meter;
import dev.berth.operator.cache.GpuNodeRecord;
import dev.berth.usage.UsageKey;
import dev.berth.usage.VramPeak;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads from a GpuNode what each pod and each GPU holds, and the agent's counters for it. */
final class MeterReader {
    private MeterReader() {}

    /** {@code known} are the meters of the reading before. A pod keeps its key, because it may be gone by now. */
    static Map<String, Meter> read(GpuNodeRecord node, Map<String, Meter> known, UsageAttribution attribution) {
        Map<String, Meter> meters = new TreeMap<>();
        Map<String, GpuStatus> gpus = new HashMap<>();
        for (GpuStatus gpu : node.status().gpus()) {
            gpus.put(gpu.uuid(), gpu);
            Meter before = known.get(gpu.uuid());
            Counters counters = gpu.energy() == null
                    ? countersOf(known, gpu.uuid())
                    : new Counters(gpu.energy().restJoules(), 0, 0);
            meters.put(
                    gpu.uuid(),
                    new Meter(
                            gpu.uuid(),
                            before == null ? new UsageKey("", "", UsageKey.safe(gpu.model()), "") : before.key(),
                            new Holding(1, 0, Math.max(0, gpu.otherMiB() - usedByUnmanagedPods(node, gpu)), true),
                            counters,
                            null,
                            null));
        }
        // A dead agent's answers stay in the status, so a grant counts only while the spec has it too.
        // A frozen pod's memory may be granted to others, who then pay for it.
        Set<String> inForce = node.spec().grants().stream().map(Grant::id).collect(Collectors.toSet());
        node.answers()
                .filter(answer -> answer.accepted() && !answer.frozen() && inForce.contains(answer.id()))
                .forEach(answer -> {
                    String uid = answer.pod().uid();
                    List<GpuStatus> own = answer.gpus().stream()
                            .flatMap(use -> Optional.ofNullable(gpus.get(use.uuid())).stream())
                            .toList();
                    meters.put(
                            uid,
                            new Meter(
                                    uid,
                                    keyOf(answer.pod(), own, known, attribution),
                                    holding(answer.gpus(), answer.exclusive(), gpus),
                                    countersOf(known, uid),
                                    grantOf(answer.gpus()),
                                    null));
                });
        node.status()
                .unmanagedPods()
                .forEach(found -> meters.put(found.pod().uid(), meterOf(found, gpus, known, attribution)));
        for (PodUsage usage : node.status().pods()) {
            String uid = usage.pod().uid();
            Meter granted = meters.get(uid);
            meters.put(
                    uid,
                    new Meter(
                            uid,
                            granted == null
                                    ? keyOf(usage.pod(), node.status().gpus(), known, attribution)
                                    : granted.key(),
                            granted == null ? Holding.NONE : withPhase(granted.holding(), usage),
                            counters(usage),
                            withPeak(granted == null ? null : granted.vram(), usage.vram()),
                            usage.startedAt() == null
                                    ? null
                                    : new UsageReading.Lifetime(usage.startedAt(), usage.endedAt())));
        }
        return meters;
    }

    /** The model of the first GPU. It stands for all where the GpuNode does not say which GPU was used. */
    static String modelOf(List<GpuStatus> gpus) {
        return gpus.isEmpty() ? "" : UsageKey.safe(gpus.getFirst().model());
    }

    private static UsageKey keyOf(
            PodRef pod, List<GpuStatus> gpus, Map<String, Meter> known, UsageAttribution attribution) {
        Meter before = known.get(pod.uid());
        return before == null ? attribution.keyOf(pod, modelOf(gpus)) : before.key();
    }

    private static Meter meterOf(
            UnmanagedPod found, Map<String, GpuStatus> gpus, Map<String, Meter> known, UsageAttribution attribution) {
        String model = modelOf(found.gpus().stream()
                .flatMap(use -> Stream.ofNullable(gpus.get(use.uuid())))
                .toList());
        return new Meter(
                found.pod().uid(),
                attribution.keyOf(found.pod().namespace(), model, found.workload()),
                holding(found.gpus(), false, gpus),
                countersOf(known, found.pod().uid()),
                grantOf(found.gpus()),
                null);
    }

    /** The agent reports no sizes for a pod that has never held memory, though all of its grant is wasted. */
    private static VramPeak grantOf(List<GrantAnswer.Use> uses) {
        return new VramPeak(
                uses.stream().mapToLong(GrantAnswer.Use::vramMiB).max().orElse(0), 0, 0);
    }

    /** The agent reports the largest grant that a pod has had, but time is counted against the present one. */
    private static @Nullable VramPeak withPeak(@Nullable VramPeak grant, @Nullable VramPeak reported) {
        if (grant == null || reported == null) {
            return grant == null ? reported : grant;
        }
        return new VramPeak(grant.grantedMiB(), reported.peakMiB(), reported.suggestedMiB());
    }

    private static long usedByUnmanagedPods(GpuNodeRecord node, GpuStatus gpu) {
        return node.status().unmanagedPods().stream()
                .flatMap(found -> found.gpus().stream())
                .filter(use -> use.uuid().equals(gpu.uuid()))
                .mapToLong(GrantAnswer.Use::usedMiB)
                .sum();
    }

    private static Holding holding(List<GrantAnswer.Use> uses, boolean exclusive, Map<String, GpuStatus> gpus) {
        double fraction = 0;
        long grantedMiB = 0;
        long usedMiB = 0;
        for (GrantAnswer.Use use : uses) {
            GpuStatus gpu = gpus.get(use.uuid());
            if (gpu != null) {
                fraction += exclusive ? 1 : (double) use.vramMiB() / Math.max(use.vramMiB(), gpu.usableMiB());
                grantedMiB += use.vramMiB();
                usedMiB += use.usedMiB();
            }
        }
        return new Holding(fraction, grantedMiB, usedMiB, usedMiB > 0);
    }

    /** The driver may not say how much a process holds, but a pod has a phase only while it has a process. */
    private static Holding withPhase(Holding holding, PodUsage usage) {
        return new Holding(
                holding.gpus(),
                holding.grantedMiB(),
                holding.usedMiB(),
                holding.hasProcess() || usage.mlPhase() != null);
    }

    private static Counters countersOf(Map<String, Meter> known, String id) {
        Meter before = known.get(id);
        return before == null ? Counters.ZERO : before.counters();
    }

    private static Counters counters(PodUsage usage) {
        double seconds = 0;
        for (double inPhase : usage.phaseSeconds().values()) {
            seconds += inPhase;
        }
        return new Counters(
                usage.energyJoules(),
                seconds,
                requireNonNullElse(usage.phaseSeconds().get(MlPhase.Idle.name()), 0.0));
    }
}
