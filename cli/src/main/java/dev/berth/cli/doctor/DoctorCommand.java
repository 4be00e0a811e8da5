package dev.berth.cli.doctor;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.Conditions;
import dev.berth.api.GpuNodeStatus;
import dev.berth.cli.kube.ApiClient;
import dev.berth.cli.kube.BerthClient;
import dev.berth.cli.kube.RequestRefusedException;
import dev.berth.cli.model.GpuNodeView;
import dev.berth.cli.shell.Output;
import dev.berth.cli.shell.Subcommand;
import dev.berth.cli.text.Colour;
import dev.berth.cli.text.Json;
import dev.berth.cli.text.Line;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "doctor", description = "Check the install and each node, and say how to fix what fails.")
public final class DoctorCommand extends Subcommand {
    private static final String ADMISSION = "/apis/admissionregistration.k8s.io/v1/";

    record Report(boolean healthy, List<CheckResult> findings) {}

    @Parameters(paramLabel = "NODE", arity = "0..*", description = "Default: every GPU node.")
    private List<String> nodes = new ArrayList<>();

    @Option(names = "--no-canary", description = "Run no pod.")
    private boolean noCanary;

    @Option(
            names = "--image",
            paramLabel = "IMAGE",
            description = "The canary's image, with berth-agent on its PATH. Default: the agent's.")
    private @Nullable String image;

    @Option(names = "--timeout", paramLabel = "TIME", description = "The longest wait for a canary. Default: 2m.")
    private Duration timeout = Duration.ofMinutes(2);

    @Mixin
    private Output output;

    private final List<CheckResult> findings = new ArrayList<>();

    @Override
    protected int run() {
        ApiClient api = cluster().api();
        if (note(InstallChecks.crds(servedResources(api)))) {
            checkAdmission(api);
            allowed(NamespaceChecks.CHECK, () -> NamespaceChecks.settings(api.list("/api/v1/namespaces")))
                    .ifPresent(found -> found.forEach(this::note));
            checkParts(api);
        }
        boolean healthy = findings.stream().noneMatch(finding -> finding.level() == CheckResult.Level.fail);
        output.show(
                terminal(),
                new Report(healthy, findings),
                List.of(Line.of(CheckResult.summary(findings), Colour.BOLD)));
        return healthy ? 0 : 1;
    }

    private static Set<String> servedResources(ApiClient api) {
        try {
            return api.find(BerthClient.BERTH).stream()
                    .flatMap(group -> group.path("resources").valueStream())
                    .map(resource -> resource.path("name").asText())
                    .collect(Collectors.toSet());
        } catch (RequestRefusedException e) {
            if (e.code() == 404) {
                return Set.of();
            }
            throw e;
        }
    }

    private void checkAdmission(ApiClient api) {
        for (String kind : List.of("mutating", "validating")) {
            String check = kind + " webhooks";
            allowed(check, () -> api.find(ADMISSION + kind + "webhookconfigurations/berth"))
                    .ifPresent(found -> note(InstallChecks.webhooks(check, found)));
        }
        allowed(
                        "admission policies",
                        () -> InstallChecks.policies(
                                api.list(ADMISSION + "validatingadmissionpolicies"),
                                api.list(ADMISSION + "validatingadmissionpolicybindings")))
                .ifPresent(this::note);
    }

    private void checkParts(ApiClient api) {
        Optional<List<JsonNode>> daemonSets = allowed(
                "agents",
                () -> api.list("/apis/apps/v1/daemonsets"
                        + ApiClient.query("labelSelector", "app.kubernetes.io/part-of=berth")));
        Optional<JsonNode> agents = daemonSets.orElse(List.of()).stream()
                .filter(each -> each.at("/metadata/name").asText().equals("berth-agent"))
                .findFirst();
        daemonSets.ifPresent(_ -> note(InstallChecks.agents(agents)));
        Optional<String> berthNamespace =
                agents.map(each -> each.at("/metadata/namespace").asText());
        berthNamespace
                .flatMap(namespace -> allowed(
                        "operator",
                        () -> InstallChecks.operator(
                                lease(api, namespace, "berth-operator"), namespace, Instant.now())))
                .ifPresent(this::note);

        JsonNode agentPod = agents.map(each -> each.at("/spec/template/spec")).orElseGet(Json::object);
        Canary canary = new Canary(
                requireNonNullElse(image, agentPod.at("/containers/0/image").asText("berth-agent")), agentPod);
        String namespace =
                options().namespace().or(() -> berthNamespace).orElse(cluster().namespace());
        boolean gates = note(gate(api, canary, namespace));
        List<String> working = checkNodes(api, berthNamespace);
        if (noCanary || working.isEmpty()) {
            return;
        }
        if (gates && (agents.isPresent() || image != null)) {
            new CanaryRunner(api, namespace, canary, timeout, terminal()::remark).run(working, this::note);
        } else {
            note(CheckResult.skip(
                    "canary", gates ? "the agent's image is not known; pass --image" : "it needs the gate"));
        }
    }

    private CheckResult gate(ApiClient api, Canary canary, String namespace) {
        try {
            return InstallChecks.gated(api.create(
                    BerthClient.podsPath(namespace) + "?dryRun=All",
                    canary.pod("berth-canary", Optional.empty(), timeout)));
        } catch (RequestRefusedException e) {
            return e.lacksRight()
                    ? CheckResult.skip("gate", e.getMessage())
                    : CheckResult.fail(
                            "gate",
                            "a dry-run pod is refused: " + e.getMessage(),
                            "Check that the operator runs, that the API server can reach its webhook, and that the pods' RuntimeClass exists.");
        }
    }

    /** Returns the nodes that are fit for a canary. */
    private List<String> checkNodes(ApiClient api, Optional<String> berthNamespace) {
        Optional<List<GpuNodeView>> gpuNodes = allowed("nodes", () -> cluster().gpuNodes(nodes));
        if (gpuNodes.filter(List::isEmpty).isPresent()) {
            note(
                    CheckResult.fail(
                            "nodes",
                            "there is no GpuNode",
                            "Label the GPU nodes so that the operator's node selector matches them; by default nvidia.com/gpu.present=true."));
        }
        List<String> working = new ArrayList<>();
        for (GpuNodeView node : gpuNodes.orElse(List.of())) {
            boolean alive = berthNamespace
                    .flatMap(namespace -> allowed(
                            node.name() + " agent",
                            () -> NodeChecks.lease(node, lease(api, namespace, node.name()), namespace, Instant.now())))
                    .map(this::note)
                    .orElse(true);
            NodeChecks.status(node).forEach(this::note);
            if (alive && Conditions.holds(node.status().conditions(), GpuNodeStatus.SHARING)) {
                working.add(node.name());
            } else if (!noCanary) {
                note(CheckResult.skip(Canary.check(node.name()), "the node takes no grants"));
            }
        }
        return working;
    }

    private static Optional<JsonNode> lease(ApiClient api, String namespace, String name) {
        return api.find("/apis/coordination.k8s.io/v1/namespaces/" + namespace + "/leases/" + name);
    }

    /** Makes the request. If the user lacks the right, it records a skipped check and returns nothing. */
    private <T> Optional<T> allowed(String check, Supplier<T> request) {
        try {
            return Optional.of(request.get());
        } catch (RequestRefusedException e) {
            if (!e.lacksRight()) {
                throw e;
            }
            note(CheckResult.skip(check, e.getMessage()));
            return Optional.empty();
        }
    }

    /** Prints the result at once, because a canary may take a while. Returns whether the check passed. */
    private boolean note(CheckResult finding) {
        findings.add(finding);
        if (!output.json()) {
            terminal().print(finding.lines());
        }
        return finding.level() == CheckResult.Level.ok;
    }
}
