package dev.berth.cli.adopt;

import static java.net.HttpURLConnection.HTTP_NOT_FOUND;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.Conditions;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.Names;
import dev.berth.cli.kube.ApiClient;
import dev.berth.cli.kube.RequestRefusedException;
import dev.berth.cli.model.CliException;
import dev.berth.cli.model.GpuNodeView;
import dev.berth.cli.shell.Output;
import dev.berth.cli.shell.Subcommand;
import dev.berth.cli.text.Json;
import dev.berth.cli.text.Line;
import dev.berth.request.Text;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "adopt", description = "Say what adoption changes for a namespace's workloads, and turn it on.")
public final class AdoptCommand extends Subcommand {
    /** {@code adopts} says whether the Namespace has the label when the command ends. */
    record Report(String namespace, boolean adopts, List<AdoptionPreview> workloads) {}

    @Parameters(paramLabel = "NAMESPACE", description = "The namespace whose GPU pods Berth is to take over.")
    private String namespace = "";

    @Option(names = "--dry-run", description = "Only say what would change.")
    private boolean dryRun;

    @Mixin
    private Output output;

    @Override
    protected int run() {
        ApiClient api = cluster().api();
        String path = "/api/v1/namespaces/" + ApiClient.checked("namespace", namespace);
        boolean adopted = api.find(path)
                .orElseThrow(() -> new CliException("there is no namespace " + Text.quote(namespace)))
                .at("/metadata/labels")
                .path(Names.ADOPT_LABEL)
                .asText()
                .equals("true");
        ListedCluster listed = listCluster(path);
        List<AdoptionPreview> previews = NextPod.of(kind -> api.list(kind.path(namespace))).stream()
                .map(next -> AdoptionPreview.of(next, listed))
                .toList();
        boolean refused = count(previews, AdoptionPreview.Result.Refused) > 0;
        boolean labels = !adopted && !dryRun && !refused;
        if (labels) {
            ObjectNode patch = Json.object();
            patch.withObject("/metadata/labels").put(Names.ADOPT_LABEL, "true");
            var _ = api.merge(path, patch);
        }
        output.show(
                terminal(),
                new Report(namespace, adopted || labels, previews),
                Stream.concat(
                                previews.stream().flatMap(AdoptionPreview::lines),
                                Stream.of(Line.of(totals(previews)), Line.of(conclusion(adopted, refused))))
                        .toList());
        return refused ? 1 : 0;
    }

    private ListedCluster listCluster(String namespacePath) {
        ApiClient api = cluster().api();
        Optional<List<JsonNode>> nodes = ApiClient.ifAllowed(() -> api.list("/api/v1/nodes"));
        Optional<List<GpuNodeView>> gpuNodes = ApiClient.ifAllowed(this::gpuNodesIfInstalled);
        if (nodes.isEmpty() || gpuNodes.isEmpty()) {
            terminal().remark("Warning: You may not list the nodes, so every request is assumed to find one.");
        } else if (gpuNodes.get().stream()
                .noneMatch(node -> Conditions.holds(node.status().conditions(), GpuNodeStatus.SHARING))) {
            terminal()
                    .remark(
                            "Warning: Berth shares no node yet, so adopted pods will wait; kubectl berth doctor says why.");
        }
        return new ListedCluster(
                api.list(namespacePath + "/limitranges"),
                api.list(namespacePath + "/resourcequotas"),
                nodes,
                gpuNodes.orElse(List.of()));
    }

    /** A dry run is of use before Berth is installed. */
    private List<GpuNodeView> gpuNodesIfInstalled() {
        try {
            return cluster().gpuNodes();
        } catch (RequestRefusedException e) {
            if (dryRun && e.code() == HTTP_NOT_FOUND) {
                return List.of();
            }
            throw e;
        }
    }

    private String conclusion(boolean adopted, boolean refused) {
        if (adopted) {
            return "The namespace " + namespace + " already adopts its new pods.";
        }
        if (refused) {
            return "Nothing was changed. Fix the refused workloads, or adopt anyway with: kubectl label namespace "
                    + namespace + " " + Names.ADOPT_LABEL + "=true --overwrite";
        }
        return dryRun
                ? "Nothing was changed. Run this again without --dry-run to adopt."
                : "The namespace " + namespace + " now adopts its new pods. Running pods move when you restart them.";
    }

    private static String totals(List<AdoptionPreview> previews) {
        return "%s to adopt, %s unchanged, %s refused."
                .formatted(
                        count(previews, AdoptionPreview.Result.Adopted),
                        count(previews, AdoptionPreview.Result.Unchanged),
                        count(previews, AdoptionPreview.Result.Refused));
    }

    private static long count(List<AdoptionPreview> previews, AdoptionPreview.Result result) {
        return previews.stream().filter(preview -> preview.result() == result).count();
    }
}
