package dev.berth.operator.workload;

import dev.berth.adoption.GpuQuotaKeys;
import dev.berth.api.GpuStatus;
import dev.berth.api.Names;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GangRef;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.KeyIndex;
import dev.berth.operator.cache.NamespaceLimits.Quota;
import dev.berth.operator.queue.TimerQueue;
import dev.berth.operator.queue.WaitReason;
import dev.berth.operator.queue.WaitStatus;
import dev.berth.request.Comparables;
import dev.berth.request.GpuResource;
import dev.berth.request.Vram;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * Holds Berth's pods to the ResourceQuotas on GPUs. As in Kubernetes, pods are admitted in their order of arrival, and
 * an admitted pod counts until it ends, whether or not it runs. The others stay out of the scheduler's queue. The
 * webhook cannot decide this, because two of its replicas could admit a pod each into the last place.
 */
final class ResourceQuotas {
    private static final String GPUS = GpuQuotaKeys.REQUESTS + GpuResource.GPU.key();
    private static final long MILLI = 1000;

    private final ClusterCache cache;
    private final Predicate<String> hasGrant;
    /** The pods of the namespaces that have such a quota, as last seen. */
    private final Map<String, GpuPod> pods = new HashMap<>();

    private final KeyIndex podsByNamespace = new KeyIndex();
    private final Set<String> admitted = new HashSet<>();
    private final Map<String, WaitStatus> waiting = new HashMap<>();
    private final Set<String> dirty = new LinkedHashSet<>();
    private final TimerQueue<String> graceEnds = new TimerQueue<>();

    ResourceQuotas(ClusterCache cache, Predicate<String> hasGrant) {
        this.cache = cache;
        this.hasGrant = hasGrant;
    }

    /** The Namespace or one of its quotas has changed. */
    void markNamespace(String namespace) {
        boolean followed = !podsByNamespace.get(namespace).isEmpty();
        if (followed) {
            dirty.add(namespace);
        } else if (!cache.limits().quotasOf(namespace).isEmpty()) {
            cache.pods().records().stream()
                    .filter(pod -> pod.ref().namespace().equals(namespace))
                    .forEach(pod -> follow(pod.ref().uid()));
        }
    }

    Optional<WaitStatus> whyWaiting(String podUid) {
        return Optional.ofNullable(waiting.get(podUid));
    }

    Optional<Instant> nextDue() {
        return graceEnds.next();
    }

    /** Takes note of these pods, and returns the UIDs of those that begin or cease to wait. */
    List<String> refresh(Collection<String> changedPods, Instant now) {
        changedPods.forEach(this::follow);
        dirty.addAll(graceEnds.takeDue(now));
        List<String> changed = new ArrayList<>();
        dirty.forEach(namespace -> admit(namespace, now, changed));
        dirty.clear();
        return changed;
    }

    private void follow(String uid) {
        GpuPod before = pods.get(uid);
        GpuPod pod = cache.gpuPod(uid).filter(each -> !each.ended()).orElse(null);
        if (pod != null
                && (before != null
                        || !cache.limits().quotasOf(pod.ref().namespace()).isEmpty())) {
            pods.put(uid, pod);
            podsByNamespace.add(pod.ref().namespace(), uid);
            if (before == null
                    || before.gated() != pod.gated()
                    || !before.deleteBy().equals(pod.deleteBy())) {
                dirty.add(pod.ref().namespace());
            }
        } else if (before != null) {
            forget(before);
            dirty.add(before.ref().namespace());
        }
    }

    private void forget(GpuPod pod) {
        pods.remove(pod.uid());
        podsByNamespace.remove(pod.ref().namespace(), pod.uid());
        admitted.remove(pod.uid());
        waiting.remove(pod.uid());
    }

    private void admit(String namespace, Instant now, List<String> changed) {
        List<GpuPod> all = podsByNamespace.get(namespace).stream()
                .map(uid -> Objects.requireNonNull(pods.get(uid)))
                .toList();
        List<Quota> quotas = cache.limits().quotasOf(namespace);
        if (quotas.isEmpty()) {
            all.stream().map(GpuPod::uid).filter(waiting::containsKey).forEach(changed::add);
            all.forEach(this::forget);
            return;
        }
        Usage usage = new Usage(quotas, adopts(namespace), largestGpuMiB());
        List<GpuPod> candidates = new ArrayList<>();
        for (GpuPod pod : all) {
            // Two gangs that each kept a part of the quota would wait for each other.
            boolean keepsAdmission = admitted.contains(pod.uid()) && pod.gang().isEmpty();
            if (keepsAdmission || !pod.gated() || hasGrant.test(pod.uid())) {
                admitted.add(pod.uid());
                waiting.remove(pod.uid());
                // Kubernetes stops counting a deleted pod when its grace ends, so that a dead node holds no quota.
                if (pod.deleteBy().map(now::isBefore).orElse(true)) {
                    usage.add(pod);
                }
            } else if (pod.live()) {
                candidates.add(pod);
            }
        }
        Function<GpuPod, String> unit = pod -> pod.gang().map(GangRef::key).orElse(pod.uid());
        Map<String, Instant> arrivals = new HashMap<>();
        all.forEach(pod -> arrivals.merge(unit.apply(pod), pod.lineage().queuedAt(), Comparables::min));
        candidates.sort(Comparator.comparing((GpuPod pod) -> arrivals.getOrDefault(unit.apply(pod), Instant.MAX))
                .thenComparing(unit)
                .thenComparing(GpuPod::uid));
        for (GpuPod pod : candidates) {
            WaitStatus wait = usage.exceededBy(pod).orElse(null);
            if (wait == null) {
                admitted.add(pod.uid());
                usage.add(pod);
            }
            if (!Objects.equals(wait, wait == null ? waiting.remove(pod.uid()) : waiting.put(pod.uid(), wait))) {
                changed.add(pod.uid());
            }
        }
        all.stream()
                .flatMap(pod -> pod.deleteBy().stream())
                .filter(now::isBefore)
                .min(Comparator.naturalOrder())
                .ifPresent(time -> graceEnds.set(namespace, time));
    }

    private boolean adopts(String namespace) {
        return cache.namespaces()
                .named(namespace)
                .filter(each -> "true".equals(each.labels().get(Names.ADOPT_LABEL)))
                .isPresent();
    }

    private long largestGpuMiB() {
        return cache.gpuNodes().records().stream()
                .flatMap(node -> node.status().gpus().stream())
                .mapToLong(GpuStatus::usableMiB)
                .reduce(1, Math::max);
    }

    /** What a namespace's pods use of each of its quotas, in thousandths. */
    private static final class Usage {
        private final List<Quota> quotas;
        private final List<WaitStatus> waits;
        private final boolean adopts;
        private final long largestGpuMiB;
        private final long[] used;

        Usage(List<Quota> quotas, boolean adopts, long largestGpuMiB) {
            this.quotas = quotas;
            this.adopts = adopts;
            this.largestGpuMiB = largestGpuMiB;
            this.used = new long[quotas.size()];
            this.waits = quotas.stream()
                    .map(quota -> new WaitStatus(
                            WaitReason.QuotaExceeded,
                            "It would exceed the ResourceQuota %s, which limits %s to %s."
                                    .formatted(quota.name(), quota.key(), quota.hard())))
                    .toList();
        }

        void add(GpuPod pod) {
            for (int i = 0; i < used.length; i++) {
                used[i] += charge(pod, quotas.get(i));
            }
        }

        Optional<WaitStatus> exceededBy(GpuPod pod) {
            for (int i = 0; i < used.length; i++) {
                long charge = charge(pod, quotas.get(i));
                if (charge > 0 && used[i] + charge > quotas.get(i).leftMilli()) {
                    return Optional.of(waits.get(i));
                }
            }
            return Optional.empty();
        }

        /**
         * A pod is charged the limits that it had. Where the Namespace adopts, it is charged at least the GPUs that it
         * asks Berth for, so that no annotation is a way round the quota.
         */
        private long charge(GpuPod pod, Quota quota) {
            if (!quota.scopes().matches(pod.quotaScopes())) {
                return 0;
            }
            Vram vram = pod.request().vram();
            long gpus = adopts ? pod.request().gpus() : 0;
            long eachMiB = pod.request().exclusive() ? largestGpuMiB : Math.min(largestGpuMiB, vram.on(largestGpuMiB));
            if (quota.key().equals(GpuQuotaKeys.HAMI_MEMORY)) {
                return MILLI
                        * gpus
                        * (vram instanceof Vram.Size size && !pod.request().exclusive() ? size.mib() : eachMiB);
            }
            long limit = pod.containerGpus()
                    .totals()
                    .getOrDefault(quota.key().substring(GpuQuotaKeys.REQUESTS.length()), 0L);
            return Math.max(MILLI * limit, quota.key().equals(GPUS) ? MILLI * gpus * eachMiB / largestGpuMiB : 0);
        }
    }
}
