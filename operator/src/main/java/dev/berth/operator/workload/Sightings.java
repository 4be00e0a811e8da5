package dev.berth.operator.workload;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.GpuWorkload;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.GrantAnswer;
import dev.berth.api.PodRef;
import dev.berth.api.PodUsage;
import dev.berth.operator.cluster.ClusterCache;
import dev.berth.operator.cluster.Nudges;
import dev.berth.operator.cluster.PodWriter;
import dev.berth.operator.loop.Waits;
import dev.berth.operator.state.BerthPod;
import dev.berth.operator.state.GpuNodeRecord;
import dev.berth.operator.state.PodRecord;
import dev.berth.operator.story.MirrorStory;
import dev.berth.operator.story.Sighting;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.javaoperatorsdk.operator.processing.event.ResourceID;
import java.util.Optional;
import java.util.Set;

/** Finds a workload's pod, and wakes the workload when there is news of that pod. */
public final class Sightings {
    private final ClusterCache cache;
    private final Waits waits;
    private final PodWriter pods;
    private final Mirrors mirrors;
    private final Nudges<GpuWorkload> changes = new Nudges<>();

    public Sightings(ClusterCache cache, Waits waits, PodWriter pods, Mirrors mirrors) {
        this.cache = cache;
        this.waits = waits;
        this.pods = pods;
        this.mirrors = mirrors;
        cache.pods().listen((before, after) -> after.or(() -> before).ifPresent(this::wake));
        waits.listen(this::wake);
        cache.gpuNodes().listen(this::wakeMetered);
        cache.gpuNodes().listen((before, after) -> {
            Set<GrantAnswer> known =
                    before.map(node -> Set.copyOf(node.status().grants())).orElse(Set.of());
            after.ifPresent(node -> node.answers()
                    .filter(answer -> !known.contains(answer))
                    .forEach(answer -> wake(answer.pod().uid())));
            known.forEach(answer -> cache.pods()
                    .withUid(answer.pod().uid())
                    .filter(PodRecord::ended)
                    .ifPresent(this::wake));
        });
    }

    private void wakeMetered(Optional<GpuNodeRecord> before, Optional<GpuNodeRecord> after) {
        Set<PodUsage> known =
                before.map(node -> Set.copyOf(node.status().pods())).orElse(Set.of());
        after.ifPresent(node -> node.status().pods().stream()
                .filter(usage -> !known.contains(usage))
                .forEach(usage -> wake(usage.pod().uid())));
    }

    /** What the agent of that node says the pod has used, also for a while after its end. */
    Optional<PodUsage> usage(String node, String podUid) {
        return cache.gpuNodes()
                .named(node)
                .flatMap(found -> found.status().pods().stream()
                        .filter(usage -> usage.pod().uid().equals(podUid))
                        .findFirst());
    }

    Nudges<GpuWorkload> changes() {
        return changes;
    }

    /** The pod that the status names. The cache may lag, so its silence is checked with the API server. */
    Optional<Sighting> ofOwn(GpuWorkload workload, GpuWorkloadStatus status) {
        String name = status.podName();
        if (name == null || (status.state() != null && status.state().finished())) {
            return Optional.empty();
        }
        ObjectMeta meta = workload.getMetadata();
        return cache.pods()
                .named(meta.getNamespace() + "/" + name)
                .or(() -> pods.fetch(meta.getNamespace(), name))
                .filter(pod -> meta.getUid().equals(pod.ref().owner()))
                .flatMap(this::sight);
    }

    Optional<Sighting> ofMirrored(GpuWorkload mirror, GpuWorkloadStatus status) {
        String uid = mirror.mirroredPodUid().orElseThrow();
        ObjectMeta meta = mirror.getMetadata();
        return cache.pods()
                .withUid(uid)
                .or(() -> MirrorStory.expiry(status).isPresent()
                        ? Optional.empty()
                        : pods.fetch(new PodRef(
                                meta.getNamespace(), requireNonNullElse(status.podName(), meta.getName()), uid, null)))
                .flatMap(this::sight);
    }

    /**
     * Whether the pod's end may yet prove to be due to a signal or a dead card. The kubelet's word can come before the
     * agent's, above all after the API server was away. The agent has spoken once it has answered a spec without the grant.
     */
    boolean isEndInDoubt(Sighting sighting) {
        PodRecord pod = sighting.pod();
        if (!pod.ended()
                || pod.displacement().isPresent()
                || pod.deleteBy().isPresent()
                || sighting.answer().isEmpty()) {
            return false;
        }
        GrantAnswer answer = sighting.answer().get();
        boolean surelyFinished = pod.phase() == PodRecord.Phase.Succeeded
                && pod.berth().orElseThrow().request().signal().isEmpty();
        return answer.alarm() != null
                || (!surelyFinished
                        && pod.pin()
                                .flatMap(pin -> cache.gpuNodes().named(pin.node()))
                                .filter(node -> node.status().observedGeneration() < node.generation()
                                        || node.spec().grants().stream()
                                                .anyMatch(grant -> grant.id().equals(answer.id()))
                                        || !node.answer(answer.id()).equals(sighting.answer()))
                                .isPresent());
    }

    private Optional<Sighting> sight(PodRecord pod) {
        Optional<GrantAnswer> answer = pod.pin()
                .flatMap(pin -> cache.gpuNodes().named(pin.node()).flatMap(node -> node.answer(pin.grantId())));
        return pod.berth().map(_ -> new Sighting(pod, waits.of(pod.ref().uid()), answer));
    }

    private void wake(String podUid) {
        cache.pods().withUid(podUid).ifPresent(this::wake);
    }

    private void wake(PodRecord pod) {
        pod.berth()
                .flatMap(berth -> berth.owner()
                        .filter(BerthPod.Owner::isWorkload)
                        .map(BerthPod.Owner::name)
                        .or(() -> mirrors.nameOf(pod.ref().uid())))
                .ifPresent(name -> changes.wake(new ResourceID(name, pod.ref().namespace())));
    }
}
