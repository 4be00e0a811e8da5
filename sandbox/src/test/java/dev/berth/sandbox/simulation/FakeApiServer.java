package dev.berth.sandbox.simulation;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Optional;
import java.util.function.Consumer;

/** Serves requests from the store, with the validation and the admission that Berth depends on. */
final class FakeApiServer {
    /** Berth's webhooks. */
    interface Webhooks {
        /** Changes the new pod in place. Returns the refusal, if there is one. */
        Optional<Response> admitPod(String user, ObjectNode pod);

        /** Passes on the refusal of an eviction, or nothing if it may go ahead. */
        void admitEviction(String user, Request request, Consumer<Optional<Response>> answer);
    }

    /** A ResourceQuota refuses the pods of this namespace while it is full. */
    static final String QUOTA_NAMESPACE = "quota";
    /** Somebody else's webhook refuses or delays updates of this namespace's pods while it is broken. */
    static final String WEBHOOK_NAMESPACE = "webhook";

    enum OtherWebhook {
        Allows,
        Refuses,
        Hangs
    }

    private static final Response CONFLICT = Response.error(409, "Conflict", "the object has been modified");

    private final Timeline time;
    private final ObjectStore store;
    Webhooks webhooks;
    OtherWebhook otherWebhook = OtherWebhook.Allows;
    boolean quotaFull;
    long downUntil;

    FakeApiServer(Timeline time, ObjectStore store) {
        this.time = time;
        this.store = store;
    }

    boolean isUp() {
        return time.now() >= downUntil;
    }

    /** Whether a pod of this namespace cannot be created or cannot be ungated at present. */
    boolean blocks(String namespace) {
        return namespace.equals(QUOTA_NAMESPACE)
                ? quotaFull
                : namespace.equals(WEBHOOK_NAMESPACE) && otherWebhook != OtherWebhook.Allows;
    }

    void serve(String user, Request request, Consumer<Response> reply) {
        if (request.subresource().equals("eviction")) {
            webhooks.admitEviction(
                    user, request, refusal -> reply.accept(refusal.orElseGet(() -> serve(user, request))));
        } else if (!isRefusedByOtherWebhook(request)) {
            reply.accept(serve(user, request));
        } else if (otherWebhook == OtherWebhook.Refuses) {
            reply.accept(Response.error(400, "", "admission webhook \"other.example\" denied the request"));
        } else {
            time.after(
                    10 * Timeline.SECOND,
                    () -> reply.accept(Response.error(
                            500, "InternalError", "failed calling webhook \"other.example\": timed out")));
        }
    }

    Response create(String user, Kind kind, ObjectNode json, boolean dryRun) {
        ApiObject object = new ApiObject(kind, json);
        Optional<Response> refusal = kind == Kind.Pod ? webhooks.admitPod(user, json) : Optional.empty();
        if (refusal.isPresent()) {
            return refusal.get();
        }
        if (kind == Kind.Pod && quotaFull && object.namespace().equals(QUOTA_NAMESPACE)) {
            return Response.error(403, "Forbidden", "exceeded quota: pods");
        }
        if (store.get(kind, object.key()).isPresent()) {
            return Response.error(409, "AlreadyExists", object.key() + " already exists");
        }
        return Response.of(dryRun ? object : store.create(user, kind, json));
    }

    private boolean isRefusedByOtherWebhook(Request request) {
        return request.kind() == Kind.Pod
                && request.method().equals("PATCH")
                && request.subresource().isEmpty()
                && request.namespace().equals(WEBHOOK_NAMESPACE)
                && otherWebhook != OtherWebhook.Allows;
    }

    private Response serve(String user, Request request) {
        if (request.name().isEmpty()) {
            ObjectNode json = request.body().deepCopy();
            json.remove("status");
            if (!request.namespace().isEmpty()) {
                json.withObjectProperty("metadata").put("namespace", request.namespace());
            }
            return create(user, request.kind(), json, request.dryRun());
        }
        ApiObject found = store.get(request.kind(), request.key()).orElse(null);
        if (found == null) {
            return Response.error(404, "NotFound", request.key() + " not found");
        }
        return switch (request.method()) {
            case "GET" -> Response.of(found);
            case "DELETE" -> delete(user, request, found, request.body());
            case "POST" -> evict(user, request, found);
            case "PUT" -> write(user, request, found, request.body().deepCopy());
            case "PATCH" -> patch(user, request, found);
            default -> throw new IllegalArgumentException("The simulation does not serve " + request);
        };
    }

    private Response patch(String user, Request request, ApiObject found) {
        ObjectNode json = found.json().deepCopy();
        if (request.body().isObject()) {
            Patches.merge(json, request.body());
        } else if (!Patches.apply(json, request.body())) {
            return Response.error(422, "Invalid", "the server rejected our request due to an error in our request");
        }
        json.withObjectProperty("metadata").remove("managedFields");
        return write(user, request, found, json);
    }

    private Response write(String user, Request request, ApiObject found, ObjectNode sent) {
        if (!meets(found, sent.path("metadata"))) {
            return CONFLICT;
        }
        ObjectNode json = request.subresource().isEmpty() ? sent : found.json().deepCopy();
        JsonNode status = request.subresource().isEmpty() ? found.status() : sent.path("status");
        json.remove("status");
        if (status.isObject()) {
            json.set("status", status.deepCopy());
        }
        if (found.kind() == Kind.Pod && sent.at("/metadata/annotations").isObject()) {
            // Unlike that of a custom resource, a pod's status subresource also stores annotations.
            json.withObjectProperty("metadata").set("annotations", sent.at("/metadata/annotations"));
        }
        ApiObject wanted = new ApiObject(found.kind(), json);
        return problem(found, wanted)
                .map(problem -> Response.error(422, "Invalid", problem))
                .orElseGet(() -> Response.of(request.dryRun() ? wanted : store.replace(user, found, json)));
    }

    private static Optional<String> problem(ApiObject before, ApiObject after) {
        if (before.deleting() && !before.hasJobFinalizer() && after.hasJobFinalizer()) {
            return Optional.of("no new finalizers can be added if the object is being deleted");
        }
        if (after.owners().filter(owner -> owner.path("controller").asBoolean()).count() > 1) {
            return Optional.of("only one reference can have Controller set to true");
        }
        if (before.kind() == Kind.Pod && !before.gated() && (after.gated() || !sameAffinity(before, after))) {
            return Optional.of("pod updates may not change these fields");
        }
        return Optional.empty();
    }

    private static boolean sameAffinity(ApiObject one, ApiObject other) {
        return one.spec().path("affinity").equals(other.spec().path("affinity"));
    }

    private Response evict(String user, Request request, ApiObject pod) {
        boolean protectedByBudget = pod.active()
                && pod.hasCondition("Ready")
                && store.list(Kind.PodDisruptionBudget).stream()
                        .anyMatch(budget -> DisruptionController.covers(budget, pod)
                                && DisruptionController.allowed(store, budget) == 0);
        if (protectedByBudget) {
            Response refusal = Response.error(
                    429, "TooManyRequests", "Cannot evict pod as it would violate the pod's disruption budget.");
            ((ObjectNode) refusal.body())
                    .withArray("/details/causes")
                    .addObject()
                    .put("reason", "DisruptionBudget");
            return refusal;
        }
        JsonNode options = request.body().path("deleteOptions");
        if (!request.dryRun() && pod.active() && meets(pod, options.path("preconditions"))) {
            store.update(user, pod, json -> Kubelet.setCondition(json, "DisruptionTarget", true));
        }
        Response deletion = delete(user, request, pod, options);
        return deletion.ok() ? new Response(201, Response.error(201, "", "").body()) : deletion;
    }

    private Response delete(String user, Request request, ApiObject found, JsonNode options) {
        if (!meets(found, options.path("preconditions"))) {
            return CONFLICT;
        }
        if (!request.dryRun()) {
            int grace = found.spec().path("terminationGracePeriodSeconds").asInt(30);
            store.delete(user, found, options.path("gracePeriodSeconds").asInt(grace));
        }
        return Response.of(store.current(found).orElse(found));
    }

    private static boolean meets(ApiObject object, JsonNode preconditions) {
        return preconditions.path("uid").asText(object.uid()).equals(object.uid())
                && preconditions
                        .path("resourceVersion")
                        .asText(object.version())
                        .equals(object.version());
    }
}
