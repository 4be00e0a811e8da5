package dev.berth.operator.webhook;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.adoption.Adoption;
import dev.berth.adoption.PodCheck;
import dev.berth.api.PodAnnotation;
import dev.berth.operator.binding.SchedulerConfig;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.client.ApiServer;
import dev.berth.request.InvalidValueException;
import dev.berth.request.RequestKey;
import dev.berth.request.Text;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Checks and mutates pods, and checks the pod templates of other objects. */
public final class PodAdmission {
    private final SchedulerConfig config;
    private final ClusterCache cache;
    private final ApiServer api;
    private final PriorityCaps caps;
    private final Predicate<String> adopts;
    private final String operatorUser;
    private final InstantSource clock;

    public PodAdmission(
            SchedulerConfig config,
            ClusterCache cache,
            ApiServer api,
            PriorityCaps caps,
            Predicate<String> adopts,
            String operatorUser,
            InstantSource clock) {
        this.config = config;
        this.cache = cache;
        this.api = api;
        this.caps = caps;
        this.adopts = adopts;
        this.operatorUser = operatorUser;
        this.clock = clock;
    }

    public WebhookRequest.Answer pod(WebhookRequest review) {
        ObjectNode pod = review.object();
        try {
            List<String> warnings = admit(review, pod, false);
            GangCheck.checkPod(pod);
            // Only the operator may set queued-at. Any other caller's value is overwritten.
            if (namesBerth(pod) && !review.user().equals(operatorUser)) {
                pod.withObject("/metadata/annotations")
                        .put(PodAnnotation.QUEUED_AT.key(), clock.instant().toString());
            }
            return new WebhookRequest.Allow(changesOf(pod), warnings);
        } catch (InvalidValueException e) {
            return new WebhookRequest.Deny(String.valueOf(e.getMessage()));
        }
    }

    WebhookRequest.Answer ephemeralContainers(WebhookRequest review) {
        JsonNode containers = review.object().at("/spec/ephemeralContainers");
        // The earlier ones cannot be changed. One that asks for devices is left for the admission policy to refuse.
        containers
                .valueStream()
                .skip(review.oldObject().at("/spec/ephemeralContainers").size())
                .filter(container -> !PodMutation.namesDevices(container))
                .forEach(container -> PodMutation.hideGpus((ObjectNode) container));
        return containers.isEmpty()
                ? WebhookRequest.Allow.AS_IS
                : new WebhookRequest.Allow(Map.of("/spec/ephemeralContainers", containers), List.of());
    }

    WebhookRequest.Answer template(WebhookRequest review) {
        String path = review.object().path("kind").asText().equals("CronJob")
                ? "/spec/jobTemplate/spec/template"
                : "/spec/template";
        String field = path.substring(1).replace('/', '.');
        if (!(review.object().at(path) instanceof ObjectNode template)) {
            return WebhookRequest.Allow.AS_IS;
        }
        JsonNode authored = template.at("/metadata/annotations").deepCopy();
        try {
            List<String> warnings = admit(review, template, adopts.test(review.namespace()));
            warnings.addAll(GangCheck.checkController(
                    review.object(), template, !review.oldObject().isObject()));
            Stream.of(review.object(), review.object().at("/spec/jobTemplate"))
                    .flatMap(outer -> outer.at("/metadata/annotations").propertyStream())
                    .filter(annotation -> annotation.getKey().startsWith(RequestKey.PREFIX))
                    .filter(annotation -> !annotation.getValue().equals(authored.get(annotation.getKey())))
                    .forEach(annotation -> warnings.add("The annotation " + Text.quote(annotation.getKey())
                            + " has no effect outside the pod template; move it to " + field
                            + ".metadata.annotations."));
            return new WebhookRequest.Allow(Map.of(), warnings);
        } catch (InvalidValueException e) {
            return new WebhookRequest.Deny(field + ": " + e.getMessage());
        }
    }

    /** Only rewrites the request. The API server then calls {@link #pod}, as for any pod of Berth's. */
    WebhookRequest.Answer adoption(WebhookRequest review) {
        ObjectNode pod = review.object();
        try {
            GangAdoption.copySize(api, review.namespace(), pod);
            List<String> warnings = Adoption.apply(new CachedClusterView(cache, review.namespace()), pod, true);
            return new WebhookRequest.Allow(namesBerth(pod) ? changesOf(pod) : Map.of(), warnings);
        } catch (InvalidValueException e) {
            return new WebhookRequest.Deny(String.valueOf(e.getMessage()));
        }
    }

    /**
     * Makes every change to a new pod, and returns the warnings.
     *
     * @throws InvalidValueException if the pod is refused
     */
    private List<String> admit(WebhookRequest review, ObjectNode pod, boolean adopt) {
        List<String> warnings =
                new ArrayList<>(RestoredPod.reset(pod, review.user().equals(operatorUser)));
        warnings.addAll(Adoption.apply(new CachedClusterView(cache, review.namespace()), pod, adopt));
        if (!namesBerth(pod)) {
            return warnings;
        }
        PodCheck.Finding finding = PodCheck.of(pod, priority -> caps.problem(review.namespace(), priority));
        if (!finding.problems().isEmpty()) {
            throw new InvalidValueException(String.join("; ", finding.problems()));
        }
        warnings.addAll(finding.warnings());
        warnings.addAll(FreezeWarnings.of(pod, finding, cache));
        finding.request().filter(_ -> !finding.containers().isEmpty()).ifPresent(request -> {
            PodMutation.apply(pod, request.gpus(), finding.containers(), config.injection());
            if (request.signal().isPresent()) {
                warnings.addAll(
                        PodMutation.addCheckpointHooks(pod, finding.containers(), config.checkpointGrace(request)));
            }
        });
        return warnings;
    }

    private static Map<String, JsonNode> changesOf(ObjectNode pod) {
        return Map.of("/spec", pod.path("spec"), "/metadata/annotations", pod.at("/metadata/annotations"));
    }

    private static boolean namesBerth(JsonNode object) {
        return object.at("/metadata/annotations")
                .propertyStream()
                .anyMatch(annotation -> annotation.getKey().startsWith(RequestKey.PREFIX));
    }
}
