package dev.berth.operator.webhook;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.adoption.ApplicationContainer;
import dev.berth.adoption.ContainerGpus;
import dev.berth.adoption.PodCheck;
import dev.berth.api.GpuWorkload;
import dev.berth.api.PodAnnotation;
import dev.berth.api.PowerPolicy;
import dev.berth.kube.ApiException;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.PodNames;
import dev.berth.operator.cache.PodTemplate;
import dev.berth.operator.cache.RecordReaders;
import dev.berth.operator.client.PodWriter;
import dev.berth.request.RequestKey;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Answers for GpuWorkloads and PowerPolicies. */
public final class ResourceAdmission {
    private static final Pattern WEBHOOK_PREFIX =
            Pattern.compile("admission webhook \"pods\\.berth\\.dev\" denied the request: ");

    /** Dry runs that hang in one namespace must not use up the operator's connections. Namespaces share these by hash. */
    private final List<Semaphore> dryRuns =
            Stream.generate(() -> new Semaphore(8, true)).limit(64).toList();

    private final KubernetesSerialization json;
    private final PodWriter pods;
    private final ClusterCache cache;
    private final PriorityCaps caps;
    private final InstantSource clock;

    public ResourceAdmission(
            KubernetesSerialization json, PodWriter pods, ClusterCache cache, PriorityCaps caps, InstantSource clock) {
        this.cache = cache;
        this.json = json;
        this.pods = pods;
        this.caps = caps;
        this.clock = clock;
    }

    /** Stamps a new GpuWorkload with the time, more finely than its creationTimestamp will. */
    WebhookRequest.Answer arrival(WebhookRequest review) {
        ObjectNode annotations = review.object()
                .withObject("/metadata/annotations")
                .put(PodAnnotation.QUEUED_AT.key(), clock.instant().toString());
        return new WebhookRequest.Allow(Map.of("/metadata/annotations", annotations), List.of());
    }

    WebhookRequest.Answer workload(WebhookRequest review) {
        GpuWorkload workload = json.convertValue(review.object(), GpuWorkload.class);
        PodTemplate template = PodTemplate.of(workload.getSpec());
        // Suspending must stay possible even if the rules have tightened since the workload was accepted.
        if (review.oldObject().isObject()
                && PodTemplate.of(json.convertValue(review.oldObject(), GpuWorkload.class)
                                .getSpec())
                        .hash()
                        .equals(template.hash())) {
            return WebhookRequest.Allow.AS_IS;
        }
        Long priority = workload.getSpec().priority();
        return template.problem()
                .or(() -> priority == null
                        ? Optional.empty()
                        : caps.problem(review.namespace(), priority.intValue())
                                .map(problem -> RequestKey.PRIORITY.field() + ": " + problem))
                .or(() -> Optional.of(review.oldObject())
                        .filter(JsonNode::isObject)
                        .flatMap(old -> BorrowedGpus.problem(
                                cache, review.namespace(), json.convertValue(old, GpuWorkload.class), workload)))
                .<WebhookRequest.Answer>map(WebhookRequest.Deny::new)
                .orElseGet(() -> dryRun(
                        review.namespace(),
                        template.pod(
                                review.namespace(),
                                workload.getMetadata().getName(),
                                PodNames.of(
                                        workload.getMetadata().getName(),
                                        workload.getMetadata().getUid(),
                                        0))));
    }

    WebhookRequest.Answer policy(WebhookRequest review) {
        return RecordReaders.policy(json.convertValue(review.object(), PowerPolicy.class))
                .problem()
                .<WebhookRequest.Answer>map(WebhookRequest.Deny::new)
                .orElse(WebhookRequest.Allow.AS_IS);
    }

    /** A dry run finds what the template's schema cannot. A problem that may pass, such as a full quota, is only a warning. */
    private WebhookRequest.Answer dryRun(String namespace, ObjectNode pod) {
        Semaphore turns = dryRuns.get(Math.floorMod(namespace.hashCode(), dryRuns.size()));
        try {
            if (!turns.tryAcquire(5, TimeUnit.SECONDS)) {
                return new WebhookRequest.Allow(
                        Map.of(),
                        List.of("The template was not checked, because pod creation in this namespace is slow."));
            }
            JsonNode created = pods.create(namespace, pod, true)
                    .whenComplete((_, _) -> turns.release())
                    .join();
            boolean chosenByAuthor = pod.at("/metadata/annotations").has(RequestKey.CONTAINERS.annotation())
                    || ContainerGpus.of(created).isPresent();
            List<String> warnings =
                    new ArrayList<>(FreezeWarnings.of(created, PodCheck.of(created, _ -> Optional.empty()), cache));
            ApplicationContainer.of(created)
                    .filter(_ -> !chosenByAuthor)
                    .flatMap(container -> container.warning(RequestKey.CONTAINERS.field()))
                    .ifPresent(warnings::add);
            return new WebhookRequest.Allow(Map.of(), warnings);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return WebhookRequest.Allow.AS_IS;
        } catch (CompletionException failure) {
            ApiException e = ApiException.of(failure);
            String why = WEBHOOK_PREFIX.matcher(e.message()).replaceFirst("");
            for (RequestKey key : RequestKey.values()) {
                why = why.replace(key.annotation(), key.field());
            }
            return e.code() == 400 || e.code() == 422
                    ? new WebhookRequest.Deny("spec.template: " + why)
                    : new WebhookRequest.Allow(Map.of(), List.of("The pod could not be created at present: " + why));
        }
    }
}
