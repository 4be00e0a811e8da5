package dev.berth.sandbox.simulation;

/** Keeps the status of PodDisruptionBudgets, each of which selects the pods of one submission. */
final class DisruptionController {
    private DisruptionController() {}

    static void sync(ObjectStore store) {
        for (ApiObject budget : store.list(Kind.PodDisruptionBudget)) {
            store.update(
                    "disruption",
                    budget,
                    json -> json.putObject("status")
                            .put("observedGeneration", 1)
                            .put("disruptionsAllowed", allowed(store, budget)));
        }
    }

    static boolean covers(ApiObject budget, ApiObject pod) {
        return budget.name().equals(pod.label(Submission.LABEL));
    }

    static int allowed(ObjectStore store, ApiObject budget) {
        long healthy = store.list(Kind.Pod).stream()
                .filter(pod -> covers(budget, pod) && pod.active() && pod.hasCondition("Ready"))
                .count();
        return Math.max(0, (int) healthy - budget.spec().path("minAvailable").asInt());
    }
}
