package dev.berth.cli.doctor;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.Names;
import dev.berth.cli.text.Figures;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Judges the install's objects. */
final class InstallChecks {
    static final String REINSTALL = "Install or upgrade Berth again, with Helm or kubectl apply.";
    static final List<String> RESOURCES = List.of(
            "gpuworkloads",
            "gpunodes",
            "gpuqueues",
            "powerpolicies",
            "gpunodehistories",
            "clustergpuusages",
            "gpuusages");
    private static final List<String> POLICIES = List.of(
            "berth-pod-gate",
            "berth-pod-claim",
            "berth-pod-guard",
            "berth-pod-binding",
            "berth-pod-debug",
            "berth-workloads",
            "berth-agent-own-node");

    private InstallChecks() {}

    static CheckResult crds(Set<String> served) {
        List<String> missing =
                RESOURCES.stream().filter(name -> !served.contains(name)).toList();
        return missing.isEmpty()
                ? CheckResult.ok("CRDs", String.join(", ", RESOURCES) + " are served")
                : CheckResult.fail(
                        "CRDs",
                        String.join(", ", missing) + " not served",
                        "Install Berth's CRDs: kubectl apply -f crds/manifests");
    }

    static CheckResult webhooks(String check, Optional<JsonNode> configuration) {
        List<JsonNode> hooks = configuration.stream()
                .flatMap(each -> each.path("webhooks").valueStream())
                .toList();
        if (hooks.isEmpty()) {
            return CheckResult.fail(check, "the configuration \"berth\" is missing or empty", REINSTALL);
        }
        return hooks.stream().allMatch(hook -> hook.at("/clientConfig/caBundle").isTextual())
                ? CheckResult.ok(check, Figures.count(hooks.size(), "webhook") + " registered")
                : CheckResult.fail(
                        check,
                        "a webhook has no caBundle",
                        "The operator or cert-manager fills it in; read their logs.");
    }

    static CheckResult policies(List<JsonNode> policies, List<JsonNode> bindings) {
        Set<String> present = policies.stream()
                .map(policy -> policy.at("/metadata/name").asText())
                .filter(name -> name.startsWith("berth-"))
                .collect(Collectors.toSet());
        Set<String> denying = bindings.stream()
                .filter(binding -> binding.at("/spec/validationActions")
                        .valueStream()
                        .anyMatch(action -> action.asText().equals("Deny")))
                .map(binding -> binding.at("/spec/policyName").asText())
                .collect(Collectors.toSet());
        List<String> broken = Stream.concat(POLICIES.stream(), present.stream())
                .distinct()
                .sorted()
                .filter(name -> !present.contains(name) || !denying.contains(name))
                .toList();
        return broken.isEmpty()
                ? CheckResult.ok("admission policies", present.size() + " in force")
                : CheckResult.fail(
                        "admission policies", "missing, or not bound to deny: " + String.join(", ", broken), REINSTALL);
    }

    static CheckResult gated(JsonNode pod) {
        return pod.at("/spec/schedulingGates")
                        .valueStream()
                        .anyMatch(gate -> gate.path("name").asText().equals(Names.SCHEDULING_GATE))
                ? CheckResult.ok("gate", "a dry-run pod comes back gated")
                : CheckResult.fail(
                        "gate",
                        "a dry-run pod comes back without the gate " + Names.SCHEDULING_GATE,
                        "The webhook is not called. " + REINSTALL);
    }

    static CheckResult agents(Optional<JsonNode> daemonSet) {
        if (daemonSet.isEmpty()) {
            return CheckResult.fail(
                    "agents",
                    "there is no DaemonSet berth-agent",
                    "The operator creates it; check that the operator runs, and read its log.");
        }
        String namespace = daemonSet.get().at("/metadata/namespace").asText();
        int wanted = daemonSet.get().at("/status/desiredNumberScheduled").asInt();
        int ready = daemonSet.get().at("/status/numberReady").asInt();
        String detail = ready + " of " + wanted + " ready in " + namespace;
        if (wanted == 0) {
            return CheckResult.fail(
                    "agents",
                    "no node matches the DaemonSet's selector "
                            + daemonSet.get().at("/spec/template/spec/nodeSelector"),
                    "Give the GPU nodes those labels.");
        }
        return ready >= wanted
                ? CheckResult.ok("agents", detail)
                : CheckResult.fail(
                        "agents",
                        detail,
                        "kubectl -n " + namespace + " describe pods -l app.kubernetes.io/name=berth-agent");
    }

    static CheckResult operator(Optional<JsonNode> lease, String namespace, Instant now) {
        String mend = "kubectl -n " + namespace + " logs deployment/berth-operator";
        if (lease.isEmpty()) {
            return CheckResult.warn(
                    "operator",
                    "there is no Lease berth-operator in " + namespace + ", so no replica has been elected",
                    mend);
        }
        return Leases.lapse(lease.get(), now)
                .map(lapse -> CheckResult.fail("operator", "its Lease " + lapse, mend))
                .orElseGet(() -> CheckResult.ok(
                        "operator", lease.get().at("/spec/holderIdentity").asText() + " leads"));
    }
}
