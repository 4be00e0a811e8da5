package dev.berth.cli.dashboard;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.cli.kube.ApiClient;
import dev.berth.cli.kube.BerthClient;
import dev.berth.cli.model.WorkloadView;
import dev.berth.cli.workload.CheckpointRequester;
import dev.berth.cli.workload.SuspendWriter;
import dev.berth.request.Vram;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The details of one workload, and its buttons. Both read the cluster anew, with the user's credentials. */
final class WorkloadApi {
    private static final int MOST_EVENTS = 200;

    /**
     * What the workload's view shows.
     *
     * @param askedMiB over all its GPUs; absent if it asks for a share of a GPU or a whole one
     * @param refusals why a button cannot be used, by its action
     * @param events absent for a user who may not list them
     */
    record Details(
            String uid,
            boolean suspended,
            @Nullable Long askedMiB,
            JsonNode status,
            Map<String, String> refusals,
            List<WorkloadHistory.Sample> samples,
            @Nullable List<Event> events) {}

    /** {@code own} is false for an event of one of its pods. */
    record Event(String at, String reason, String message, boolean warning, boolean own) {}

    private final BerthClient cluster;
    private final WorkloadHistory history;

    WorkloadApi(BerthClient cluster, WorkloadHistory history) {
        this.cluster = cluster;
        this.history = history;
    }

    Response describe(String namespace, String name) {
        JsonNode object = find(namespace, name);
        WorkloadView workload = WorkloadView.read(object);
        Map<String, String> refusals = new TreeMap<>();
        SuspendWriter.refusal(workload).ifPresent(why -> refusals.putAll(Map.of("suspend", why, "resume", why)));
        CheckpointRequester.refusal(workload).ifPresent(why -> refusals.put("checkpoint", why));
        return Response.json(new Details(
                workload.uid(),
                workload.spec().suspended(),
                workload.request()
                        .map(request -> request.vram() instanceof Vram.Size size
                                ? Long.valueOf(size.mib() * request.gpus())
                                : null)
                        .orElse(null),
                Rows.pick(
                        object.path("status"),
                        "podName",
                        "peakVramMiB",
                        "suggestedVram",
                        "enforcement",
                        "energyJoules",
                        "idleSince",
                        "lastPreemption",
                        "nearestGpu",
                        "conditions"),
                refusals,
                history.samples(workload.qualifiedName(), workload.uid()),
                ApiClient.ifAllowed(() -> events(workload)).orElse(null)));
    }

    /** {@code uid} is that of the workload which the page showed, so a click never reaches a later one of the same name. */
    Response act(String namespace, String name, String uid, String action) {
        WorkloadView workload = WorkloadView.read(find(namespace, name));
        if (!workload.uid().equals(uid)) {
            throw new HttpException(
                    409, name + " has been replaced by another workload of that name; look at it and try again");
        }
        String message = switch (action) {
            case "suspend", "resume" -> {
                boolean suspend = action.equals("suspend");
                SuspendWriter.write(cluster, List.of(workload), suspend);
                yield name + " has been asked to " + action + ".";
            }
            case "checkpoint" -> {
                CheckpointRequester.Result result = CheckpointRequester.request(cluster, workload, Optional.empty());
                if (!result.stored()) {
                    throw new HttpException(409, result.message());
                }
                yield result.message();
            }
            default -> throw new HttpException(404, "the actions are suspend, resume and checkpoint");
        };
        return Response.json(Map.of("message", message));
    }

    private JsonNode find(String namespace, String name) {
        String path = BerthClient.workloadsPath(ApiClient.checked("namespace", namespace)) + "/"
                + ApiClient.checked("workload", name);
        return cluster.api()
                .find(path)
                .orElseThrow(
                        () -> new HttpException(404, "the namespace " + namespace + " has no GPU workload " + name));
    }

    /** The latest events of the workload, of its pod, and of the pod that was evicted last, oldest first. */
    private List<Event> events(WorkloadView workload) {
        String path = "/api/v1/namespaces/" + workload.namespace() + "/events";
        Optional<String> evicted =
                Optional.ofNullable(workload.status().displaced()).map(GpuWorkloadStatus.Eviction::podUid);
        List<Event> events = Stream.of(Optional.of(workload.uid()), workload.podUid(), evicted)
                .flatMap(Optional::stream)
                .distinct()
                .flatMap(uid ->
                        cluster
                                .api()
                                .list(path + ApiClient.query("fieldSelector", "involvedObject.uid=" + uid))
                                .stream())
                // An event's time is in whole seconds. The names of Berth's events give their order within one.
                .sorted(Comparator.comparing(WorkloadApi::time)
                        .thenComparing(event -> event.at("/metadata/name").asText()))
                .map(event -> new Event(
                        time(event),
                        event.path("reason").asText(),
                        event.path("message").asText(),
                        event.path("type").asText().equals("Warning"),
                        event.at("/involvedObject/uid").asText().equals(workload.uid())))
                .toList();
        return events.subList(Math.max(0, events.size() - MOST_EVENTS), events.size());
    }

    private static String time(JsonNode event) {
        return event.path("lastTimestamp")
                .asText(event.at("/metadata/creationTimestamp").asText());
    }
}
