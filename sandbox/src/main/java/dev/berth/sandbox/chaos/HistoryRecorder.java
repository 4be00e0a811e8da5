package dev.berth.sandbox.chaos;

import dev.berth.api.GpuWorkload;
import dev.berth.api.PodRequests;
import dev.berth.api.WorkloadState;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.batch.v1.Job;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.Informable;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/** Collects the {@link ClusterHistory} from watches and from the faults. */
final class HistoryRecorder implements AutoCloseable {
    private final List<SharedIndexInformer<?>> informers = new ArrayList<>();
    private final Map<String, Long> completedNs = new HashMap<>();
    private final Map<String, ClusterHistory.SucceededPod> succeededPods = new HashMap<>();
    private final Map<String, Long> requestSeenNs = new HashMap<>();
    private final Map<String, Long> removedNs = new HashMap<>();
    private final Set<String> forceDeleted = new HashSet<>();
    private final Set<String> evicted = new HashSet<>();
    private final List<Outage> outages = new ArrayList<>();

    void watch(KubernetesClient client) {
        watch(client.pods().inAnyNamespace().withLabel(TaskManifest.TASK_LABEL), this::observePod);
        watch(client.batch().v1().jobs().inAnyNamespace(), this::observeJob);
        watch(client.resources(GpuWorkload.class).inAnyNamespace(), this::observeWorkload);
    }

    synchronized ClusterHistory history() {
        return new ClusterHistory(
                Map.copyOf(completedNs),
                Map.copyOf(succeededPods),
                Map.copyOf(removedNs),
                Set.copyOf(forceDeleted),
                Set.copyOf(evicted),
                List.copyOf(outages));
    }

    /** Call this and the next two just before the request, so that the history never lags behind its effects. */
    synchronized void deleting(Pod pod) {
        observePod(pod);
        removedNs.put(pod.getMetadata().getName(), System.nanoTime());
    }

    synchronized void forceDeleting(Pod pod) {
        deleting(pod);
        forceDeleted.add(TaskManifest.taskOf(pod));
    }

    synchronized void evicting(Pod pod) {
        deleting(pod);
        if (!RetryingClient.hasEnded(pod)) {
            evicted.add(TaskManifest.taskOf(pod));
        }
    }

    synchronized void outageBegins(String component) {
        outages.add(new Outage(component, System.nanoTime(), Outage.OPEN));
    }

    synchronized void outageEnds(String component) {
        outages.replaceAll(outage -> outage.component().equals(component) && outage.endNs() == Outage.OPEN
                ? new Outage(component, outage.startNs(), System.nanoTime())
                : outage);
    }

    @Override
    public void close() {
        informers.forEach(SharedIndexInformer::close);
    }

    private synchronized void observePod(Pod pod) {
        PodRequests requests = PodRequests.read(pod.getMetadata().getAnnotations());
        requests.id().ifPresent(id -> requestSeenNs.putIfAbsent(id, System.nanoTime()));
        if ("Succeeded".equals(pod.getStatus().getPhase())) {
            succeededPods.putIfAbsent(
                    pod.getMetadata().getName(),
                    new ClusterHistory.SucceededPod(
                            pod.getSpec().getNodeName(),
                            requests.eviction().isPresent() || pod.isMarkedForDeletion(),
                            requests.checkpoint().map(request -> requestSeenNs.get(request.id()))));
        }
    }

    private void observeJob(Job job) {
        if (job.getStatus() != null
                && job.getStatus().getConditions().stream()
                        .anyMatch(condition -> condition.getType().equals("Complete")
                                && condition.getStatus().equals("True"))) {
            completed(job);
        }
    }

    /** A bare pod's mirror has the name of its task, so a mirror's false claim is found too. */
    private void observeWorkload(GpuWorkload workload) {
        if (workload.getStatus() != null && workload.getStatus().state() == WorkloadState.Succeeded) {
            completed(workload);
        }
    }

    private synchronized void completed(HasMetadata object) {
        completedNs.putIfAbsent(object.getMetadata().getName(), System.nanoTime());
    }

    private <T> void watch(Informable<T> objects, Consumer<T> observer) {
        informers.add(objects.runnableInformer(0)
                .exceptionHandler((started, _) -> started)
                .addEventHandler(new ResourceEventHandler<T>() {
                    @Override
                    public void onAdd(T object) {
                        observer.accept(object);
                    }

                    @Override
                    public void onUpdate(T previous, T object) {
                        observer.accept(object);
                    }

                    @Override
                    public void onDelete(T object, boolean finalStateUnknown) {
                        observer.accept(object);
                    }
                })
                .run());
    }
}
