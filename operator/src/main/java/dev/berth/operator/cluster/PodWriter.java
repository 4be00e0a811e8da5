package dev.berth.operator.cluster;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.Displacement;
import dev.berth.api.Names;
import dev.berth.api.PodMark;
import dev.berth.api.PodRef;
import dev.berth.operator.state.BerthPod;
import dev.berth.operator.state.PodRecord;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The operator's writes to pods. Each is conditional on the version, or at least the UID, that it was decided from. */
public final class PodWriter {
    private static final ObjectMapper JSON = new ObjectMapper();

    private final Api api;
    private final Table<Pod, PodRecord> pods;

    public PodWriter(Api api, Table<Pod, PodRecord> pods) {
        this.api = api;
        this.pods = pods;
    }

    /** Asks the API server itself, for when the cache's word is not enough. */
    public Optional<PodRecord> fetch(String namespace, String name) {
        return Optional.ofNullable(api.client()
                        .pods()
                        .inNamespace(namespace)
                        .withName(name)
                        .get())
                .map(PodReader::read);
    }

    public Optional<PodRecord> fetch(PodRef pod) {
        return fetch(pod.namespace(), pod.name())
                .filter(found -> found.ref().uid().equals(pod.uid()));
    }

    /** Creates a pod from raw JSON, of which no field may be unknown. */
    public void create(String namespace, JsonNode pod, boolean dryRun) {
        api.send(
                "POST",
                "/api/v1/namespaces/" + namespace + "/pods?fieldValidation=Strict&fieldManager=" + Api.FIELD_MANAGER
                        + (dryRun ? "&dryRun=All" : ""),
                Api.JSON,
                pod);
    }

    /** Names the GPUs, narrows the pod to the node and lifts the gate, all at once. */
    public void pin(PodRecord pod, String node, Map<String, String> annotations) {
        BerthPod berth = pod.berth().orElseThrow();
        ObjectNode patch = patchOf(pod);
        annotations.forEach(patch.withObject("/metadata/annotations")::put);
        ArrayNode gates = patch.withArray("/spec/schedulingGates");
        berth.gates().stream()
                .filter(gate -> !gate.equals(Names.SCHEDULING_GATE))
                .forEach(gate -> gates.addObject().put("name", gate));
        patch.withObject("/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution")
                .set("nodeSelectorTerms", narrowed(berth.affinityTerms(), node));
        send(pod, patch);
    }

    /** Starts a new epoch, in which no grant proposed so far can lift the gate. */
    public void withdraw(PodRecord pod) {
        ObjectNode patch = patchOf(pod);
        patch.withObject("/metadata/annotations")
                .put(
                        PodMark.GRANT_EPOCH.key(),
                        Long.toString(pod.berth().orElseThrow().epoch() + 1));
        send(pod, patch);
    }

    /** Writes or clears the record, and with it takes the Job's finalizer off or puts it back. */
    public void record(PodRecord pod, Optional<Displacement> record) {
        ObjectNode patch = patchOf(pod);
        patch.withObject("/metadata/annotations")
                .put(
                        PodMark.DISPLACEMENT.key(),
                        record.map(Displacement::toJson).orElse(null));
        Set<String> finalizers = new LinkedHashSet<>(pod.berth().orElseThrow().finalizers());
        if (record.filter(Displacement::jobFinalizerRemoved).isPresent()) {
            finalizers.remove(Names.JOB_FINALIZER);
        } else if (pod.displacement().filter(Displacement::jobFinalizerRemoved).isPresent()) {
            finalizers.add(Names.JOB_FINALIZER);
        }
        finalizers.forEach(patch.withArray("/metadata/finalizers")::add);
        send(pod, patch);
    }

    /** Returns the API server's reason if it will not evict the pod. */
    public Optional<String> evict(PodRef pod, Duration grace, boolean dryRun) {
        ObjectNode eviction =
                JSON.createObjectNode().put("apiVersion", "policy/v1").put("kind", "Eviction");
        eviction.putObject("metadata").put("name", pod.name()).put("namespace", pod.namespace());
        eviction.set("deleteOptions", deleteOptions(pod, grace));
        try {
            api.send("POST", path(pod) + "/eviction" + (dryRun ? "?dryRun=All" : ""), Api.JSON, eviction);
            return Optional.empty();
        } catch (KubernetesClientException e) {
            // 429 is a budget with nothing left, 500 two budgets on one pod, and 400 or 403 an admission rule.
            if (Set.of(400, 403, 429, 500).contains(e.getCode())) {
                return Optional.of(requireNonNullElse(e.getMessage(), "refused"));
            }
            throw e;
        }
    }

    public void delete(PodRef pod, Duration grace) {
        api.send("DELETE", path(pod), Api.JSON, deleteOptions(pod, grace));
    }

    /** Deletes the pod only if it has not changed, so that one whose gate was lifted meanwhile is left running. */
    public void deleteUnchanged(PodRecord pod) {
        ObjectNode options = deleteOptions(pod.ref(), Duration.ZERO);
        options.withObject("/preconditions").put("resourceVersion", pod.resourceVersion());
        api.send("DELETE", path(pod.ref()), Api.JSON, options);
    }

    private static ObjectNode deleteOptions(PodRef pod, Duration grace) {
        // A grace of 0 would drop the object without waiting for the kubelet to stop the containers.
        ObjectNode options = JSON.createObjectNode()
                .put("apiVersion", "v1")
                .put("kind", "DeleteOptions")
                .put("gracePeriodSeconds", Math.max(1, grace.toSeconds()));
        options.putObject("preconditions").put("uid", pod.uid());
        return options;
    }

    private static ArrayNode narrowed(String affinityTerms, String node) {
        ArrayNode terms;
        try {
            terms = (ArrayNode) JSON.readTree(affinityTerms);
        } catch (JsonProcessingException e) {
            throw new UncheckedIOException(e);
        }
        // An empty term matches no node, and the API server lets nothing be added to it.
        List<JsonNode> open = terms.isEmpty()
                ? List.of(terms.addObject())
                : terms.valueStream().filter(term -> !term.isEmpty()).toList();
        open.forEach(term -> term.withArrayProperty("matchFields")
                .addObject()
                .put("key", "metadata.name")
                .put("operator", "In")
                .putArray("values")
                .add(node));
        return terms;
    }

    private static ObjectNode patchOf(PodRecord pod) {
        ObjectNode patch = JSON.createObjectNode();
        patch.putObject("metadata").put("resourceVersion", pod.resourceVersion());
        return patch;
    }

    private void send(PodRecord pod, ObjectNode patch) {
        pods.assume(api.patch(path(pod.ref()), Api.MERGE_PATCH, patch, Pod.class));
    }

    private static String path(PodRef pod) {
        return "/api/v1/namespaces/" + pod.namespace() + "/pods/" + pod.name();
    }
}
