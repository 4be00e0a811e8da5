package dev.berth.operator.workload;

import static java.util.Objects.requireNonNull;

import dev.berth.api.GpuWorkload;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.kube.EventPublisher;
import dev.berth.operator.cluster.PodWriter;
import dev.berth.operator.events.Decision;
import dev.berth.operator.state.WorkloadRecord;
import dev.berth.operator.story.Metering;
import dev.berth.operator.story.MirrorStory;
import dev.berth.operator.story.OwnStory;
import dev.berth.operator.story.Sighting;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.EventSourceContext;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.processing.event.source.EventSource;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;

/** Keeps each GpuWorkload's pod and status in step with its story. */
@ControllerConfiguration(name = "gpuworkload", generationAwareEventProcessing = false)
public final class WorkloadReconciler implements Reconciler<GpuWorkload> {
    private static final Duration RETRY_REFUSED_POD = Duration.ofSeconds(5);
    private static final Duration AWAIT_LAST_FIGURES = Duration.ofSeconds(2);
    private static final Duration RETRY_OVERTAKEN = Duration.ofMillis(200);

    private final KubernetesClient client;
    private final Sightings sightings;
    private final PodWriter pods;
    private final StatusWriter statuses;
    private final Doubts doubts;
    private final JobFailures jobs;
    private final EventPublisher events;
    private final InstantSource clock;

    public WorkloadReconciler(
            KubernetesClient client, Sightings sightings, PodWriter pods, EventPublisher events, InstantSource clock) {
        this.client = client;
        this.sightings = sightings;
        this.pods = pods;
        this.statuses = new StatusWriter(client, events);
        this.doubts = new Doubts(sightings, clock);
        this.jobs = new JobFailures(client, events);
        this.events = events;
        this.clock = clock;
    }

    @Override
    public List<EventSource<?, GpuWorkload>> prepareEventSources(EventSourceContext<GpuWorkload> context) {
        return List.of(sightings.changes());
    }

    @Override
    public UpdateControl<GpuWorkload> reconcile(GpuWorkload workload, Context<GpuWorkload> context) {
        Optional<Duration> again;
        try {
            again = workload.mirroredPodUid().isPresent() ? mirror(workload) : run(workload);
        } catch (KubernetesClientException e) {
            if (e.getCode() != 404 && e.getCode() != 409) {
                throw e;
            }
            again = Optional.of(RETRY_OVERTAKEN);
        }
        UpdateControl<GpuWorkload> done = UpdateControl.noUpdate();
        return again.map(done::rescheduleAfter).orElse(done);
    }

    private Optional<Duration> run(GpuWorkload workload) {
        ObjectMeta meta = workload.getMetadata();
        GpuWorkloadStatus previous = StatusWriter.statusOf(workload);
        PodTemplate template = new PodTemplate(workload);
        OwnStory.Ask ask = new OwnStory.Ask(
                meta.getName(),
                meta.getUid(),
                meta.getGeneration(),
                workload.getSpec().request(),
                workload.getSpec().suspended(),
                template.hash(),
                template.problem());
        Optional<Sighting> sighting = sightings.ofOwn(workload, previous);
        if (doubts.holdsBack(workload, sighting)) {
            return Optional.of(Doubts.LOOK_AGAIN);
        }
        OwnStory.Step step = OwnStory.next(ask, previous, sighting, clock.instant());
        GpuWorkloadStatus status = Metering.next(previous, step.status(), sightings::usage, clock.instant());
        // Before a pod is created the status is written even if it is the same. That write is conditional, and so
        // proves that no later pod has been made meanwhile.
        GpuWorkload stored = step.then() == OwnStory.Then.CREATE_POD || !status.equals(previous)
                ? statuses.write(workload, status, sighting)
                : workload;
        if (step.then() == OwnStory.Then.DELETE_POD) {
            pods.deleteUnchanged(sighting.orElseThrow().pod());
        }
        return step.then() == OwnStory.Then.CREATE_POD
                ? create(stored, ask, template)
                : untilLastFigures(status, sighting);
    }

    private Optional<Duration> create(GpuWorkload workload, OwnStory.Ask ask, PodTemplate template) {
        GpuWorkloadStatus status = workload.getStatus();
        String name = requireNonNull(status.podName());
        try {
            pods.create(workload.getMetadata().getNamespace(), template.ownedPod(name), false);
            events.publish(EventPublisher.about(workload), Decision.PodCreated, "Created the pod " + name + ".");
            return Optional.empty();
        } catch (KubernetesClientException e) {
            // A quota's message changes with each try. Storing each would set off the next try at once.
            if (!WorkloadRecord.POD_REFUSED.equals(status.reason())) {
                statuses.write(
                        workload,
                        OwnStory.refused(ask, status, String.valueOf(e.getMessage()), clock.instant()),
                        Optional.empty());
            }
            return Optional.of(RETRY_REFUSED_POD);
        }
    }

    private Optional<Duration> mirror(GpuWorkload workload) {
        GpuWorkloadStatus previous = StatusWriter.statusOf(workload);
        Optional<Sighting> sighting = sightings.ofMirrored(workload, previous);
        if (doubts.holdsBack(workload, sighting)) {
            return Optional.of(Doubts.LOOK_AGAIN);
        }
        Instant now = clock.instant();
        GpuWorkloadStatus status = Metering.next(
                previous,
                MirrorStory.next(previous, workload.getMetadata().getGeneration(), sighting, now),
                sightings::usage,
                now);
        Optional<Duration> left = MirrorStory.expiry(status).map(expiry -> Duration.between(now, expiry));
        if (left.filter(time -> !time.isPositive()).isPresent()) {
            client.resource(workload).delete();
            return Optional.empty();
        }
        if (!status.equals(previous)) {
            statuses.write(workload, status, sighting);
            jobs.tellIfOverrun(workload, previous, status);
        }
        return untilLastFigures(status, sighting).or(() -> left);
    }

    /** News of a pod that has gone wakes nobody, so its last figures are looked for until the agent has closed them. */
    private Optional<Duration> untilLastFigures(GpuWorkloadStatus status, Optional<Sighting> sighting) {
        return Optional.ofNullable(status.metered())
                .filter(_ -> sighting.isEmpty())
                .flatMap(metered -> sightings.usage(metered.node(), metered.podUid()))
                .filter(usage -> usage.endedAt() == null)
                .map(_ -> AWAIT_LAST_FIGURES);
    }
}
