package dev.berth.operator.webhook;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.PodMark;
import dev.berth.operator.binding.SchedulerConfig;
import dev.berth.request.InvalidValueException;
import dev.berth.request.RequestKey;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/** Answers for pods, and for the objects that template them. */
public final class PodAdmission {
    private final SchedulerConfig config;
    private final PriorityCaps caps;

    private final Predicate<String> adopts;
    private final String operatorUser;
    private final InstantSource clock;

    public PodAdmission(
            SchedulerConfig config,
            PriorityCaps caps,
            Predicate<String> adopts,
            String operatorUser,
            InstantSource clock) {
        this.adopts = adopts;
        this.config = config;
        this.caps = caps;

        this.operatorUser = operatorUser;
        this.clock = clock;
    }

    public Review.Answer pod(Review review) {
        ObjectNode pod = review.object();
        boolean fromOperator = review.user().equals(operatorUser);
        // Anybody may bring an age, as a second call for the same pod does, but only the operator's is believed.
        Set<PodMark> allowed = fromOperator ? Set.of(PodMark.QUEUED_AT, PodMark.SPEC_HASH) : Set.of(PodMark.QUEUED_AT);
        PodCheck.Finding finding = PodCheck.of(pod, allowed, priority -> caps.problem(review.namespace(), priority));
        if (!finding.problems().isEmpty()) {
            return new Review.Deny(String.join("; ", finding.problems()));
        }
        if (finding.containers().isEmpty()) {
            return new Review.Allow(Map.of(), finding.warnings());
        }
        PodMutation.apply(pod, finding.containers(), config.injection());
        List<String> warnings = new ArrayList<>(finding.warnings());
        warnings.addAll(addCheckpointHooks(pod, finding));
        if (!fromOperator) {
            pod.withObject("/metadata/annotations")
                    .put(PodMark.QUEUED_AT.key(), clock.instant().toString());
        }
        return new Review.Allow(changesOf(pod), warnings);
    }

    Review.Answer ephemeralContainers(Review review) {
        JsonNode containers = review.object().at("/spec/ephemeralContainers");
        // The earlier ones cannot be changed. One that asks for devices is left for the admission policy to refuse.
        containers
                .valueStream()
                .skip(review.oldObject().at("/spec/ephemeralContainers").size())
                .filter(container -> !PodMutation.namesDevices(container))
                .forEach(container -> PodMutation.hideGpus((ObjectNode) container));
        return containers.isEmpty()
                ? Review.Allow.AS_IS
                : new Review.Allow(Map.of("/spec/ephemeralContainers", containers), List.of());
    }

    Review.Answer template(Review review) {
        String path = review.object().path("kind").asText().equals("CronJob")
                ? "/spec/jobTemplate/spec/template"
                : "/spec/template";
        String field = path.substring(1).replace('/', '.');
        if (!(review.object().at(path) instanceof ObjectNode template)) {
            return Review.Allow.AS_IS;
        }
        List<String> warnings = new ArrayList<>();
        try {
            warnings.addAll(adopts.test(review.namespace()) ? Adoption.apply(template) : List.of());
        } catch (InvalidValueException e) {
            return new Review.Deny(field + ": " + e.getMessage());
        }
        if (namesBerth(template)) {
            PodCheck.Finding finding =
                    PodCheck.of(template, Set.of(), priority -> caps.problem(review.namespace(), priority));
            if (!finding.problems().isEmpty()) {
                return new Review.Deny(field + ": " + String.join("; ", finding.problems()));
            }
            warnings.addAll(finding.warnings());
            warnings.addAll(addCheckpointHooks(template, finding));
        } else if (namesBerth(review.object())) {
            warnings.add("berth.dev annotations have no effect on the object itself; move them to " + field
                    + ".metadata.annotations.");
        }
        return new Review.Allow(Map.of(), warnings);
    }

    /** Only rewrites the request. The API server then calls {@link #pod}, as for any pod of Berth's. */
    Review.Answer adoption(Review review) {
        ObjectNode pod = review.object();
        try {
            List<String> warnings = Adoption.apply(pod);
            return new Review.Allow(namesBerth(pod) ? changesOf(pod) : Map.of(), warnings);
        } catch (InvalidValueException e) {
            return new Review.Deny(String.valueOf(e.getMessage()));
        }
    }

    private List<String> addCheckpointHooks(ObjectNode pod, PodCheck.Finding finding) {
        return finding.request()
                .filter(request -> request.signal().isPresent())
                .map(request ->
                        PodMutation.addCheckpointHooks(pod, finding.containers(), config.checkpointGrace(request)))
                .orElse(List.of());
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
