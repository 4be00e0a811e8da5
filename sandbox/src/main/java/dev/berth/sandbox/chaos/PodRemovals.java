package dev.berth.sandbox.chaos;

import dev.berth.sandbox.cluster.Startup;
import dev.berth.sandbox.process.Polling;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.policy.v1.EvictionBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;

/** The faults that take pods away: forced deletions, node drains, and clean-ups of finished pods. */
record PodRemovals(RetryingClient api, FaultLog diary, HistoryRecorder recorder) {
    /** The pause of {@code kubectl drain} after the answer 429. */
    private static final Duration EVICTION_RETRY = Duration.ofSeconds(5);

    private static final Duration WAIT_FOR_WORK = Duration.ofSeconds(10);
    private static final Duration DRAIN_TIMEOUT = Duration.ofMinutes(2);
    private static final Duration CLEAN_UP_POLL = Duration.ofMillis(200);

    List<FaultSequence> lanes() {
        return List.of(
                new FaultSequence(Duration.ofSeconds(5), List.of(this::forceDelete)),
                new FaultSequence(Duration.ofSeconds(15), List.of(this::drain)),
                new FaultSequence(Duration.ofSeconds(2), List.of(this::cleanUp)));
    }

    /** Mostly picks a pod that runs. There is always one to pick, because the task that is too big waits. */
    private void forceDelete(Random random) {
        boolean running = random.nextInt(4) > 0;
        long pick = random.nextLong();
        List<Pod> live = new ArrayList<>();
        new Startup()
                .waitFor(
                        "a pod to delete",
                        api.server(),
                        () -> live.addAll(api.pods().stream()
                                .filter(pod -> !RetryingClient.hasEnded(pod))
                                .toList()));
        if (running && live.stream().anyMatch(PodRemovals::runs)) {
            live.removeIf(pod -> !runs(pod));
        }
        Pod pod = live.get(Math.floorMod(pick, live.size()));
        api.insist("a deletion", () -> {
            recorder.forceDeleting(pod);
            return api.client().resource(pod).withGracePeriod(0).delete();
        });
        diary.fault("force-delete pod", pod.getMetadata().getName());
    }

    /** Acts as {@code kubectl drain --force} and then {@code kubectl uncordon}. It prefers a node with running pods. */
    private void drain(Random random) throws InterruptedException {
        long pick = random.nextLong();
        Polling.within(WAIT_FOR_WORK, () -> api.pods().stream().anyMatch(PodRemovals::runs));
        List<String> busy = api.pods().stream()
                .filter(PodRemovals::runs)
                .map(pod -> pod.getSpec().getNodeName())
                .toList();
        List<String> nodes = busy.isEmpty() ? api.dir().shape().nodeNames() : busy;
        String node = nodes.get(Math.floorMod(pick, nodes.size()));
        setUnschedulable(node, true);
        List<Pod> pods = api.pods().stream()
                .filter(pod -> node.equals(pod.getSpec().getNodeName()))
                .toList();
        diary.fault("drain node", node + " with " + names(pods));
        evictAll(pods);
        new Startup()
                .waitFor(
                        "the evicted pods " + names(pods) + " to go",
                        api.server(),
                        () -> stillPresent(pods).isEmpty());
        setUnschedulable(node, false);
        diary.note(node + " is drained and uncordoned");
    }

    private void evictAll(List<Pod> pods) throws InterruptedException {
        long startNs = System.nanoTime();
        List<Pod> refused = new ArrayList<>(pods);
        refused.removeIf(this::evict);
        while (!refused.isEmpty()) {
            if (System.nanoTime() - startNs > DRAIN_TIMEOUT.toNanos()) {
                throw api.server()
                        .blame("the eviction of %s was refused for %s s"
                                .formatted(names(refused), DRAIN_TIMEOUT.toSeconds()));
            }
            diary.note("the eviction of " + names(refused) + " must wait");
            Thread.sleep(EVICTION_RETRY);
            refused.removeIf(this::evict);
        }
    }

    /** Returns false on the answer 429, and true once the pod is evicted or gone. */
    private boolean evict(Pod pod) {
        return api.insist("the eviction of " + pod.getMetadata().getName(), () -> {
            recorder.evicting(pod);
            try {
                return api.client()
                        .pods()
                        .inNamespace(pod.getMetadata().getNamespace())
                        .resource(pod)
                        .evict(new EvictionBuilder()
                                .withNewMetadata()
                                .withName(pod.getMetadata().getName())
                                .withNamespace(pod.getMetadata().getNamespace())
                                .endMetadata()
                                .build());
            } catch (KubernetesClientException e) {
                if (e.getCode() == HttpURLConnection.HTTP_NOT_FOUND) {
                    return true;
                }
                throw e;
            }
        });
    }

    private void setUnschedulable(String node, boolean unschedulable) {
        String patch = "{\"spec\": {\"unschedulable\": " + unschedulable + "}}";
        api.insist(
                "a patch of " + node,
                () -> api.client().nodes().withName(node).patch(PatchContext.of(PatchType.JSON_MERGE), patch));
    }

    private List<Pod> stillPresent(List<Pod> pods) {
        Set<String> uids =
                api.pods().stream().map(pod -> pod.getMetadata().getUid()).collect(Collectors.toSet());
        return pods.stream()
                .filter(pod -> uids.contains(pod.getMetadata().getUid()))
                .toList();
    }

    /** For some seconds, deletes each pod as soon as it has ended, which leaves Berth little time to see the end. */
    private void cleanUp(Random random) throws InterruptedException {
        Duration length = Duration.ofSeconds(random.nextInt(4, 12));
        diary.fault("clean up pods", "for " + length.toSeconds() + " s");
        for (long startNs = System.nanoTime(); System.nanoTime() - startNs < length.toNanos(); ) {
            api.endedPods().stream().filter(pod -> !pod.isMarkedForDeletion()).forEach(this::deleteEnded);
            Thread.sleep(CLEAN_UP_POLL);
        }
    }

    private void deleteEnded(Pod pod) {
        api.insist("a deletion", () -> {
            recorder.deleting(pod);
            return api.client().resource(pod).delete();
        });
        diary.note("the clean-up deleted %s, which had %s"
                .formatted(pod.getMetadata().getName(), pod.getStatus().getPhase()));
    }

    private static boolean runs(Pod pod) {
        return pod.getStatus().getPhase().equals("Running");
    }

    private static List<String> names(List<Pod> pods) {
        return pods.stream().map(pod -> pod.getMetadata().getName()).toList();
    }
}
