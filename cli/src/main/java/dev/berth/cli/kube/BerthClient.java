package dev.berth.cli.kube;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.Names;
import dev.berth.cli.model.CliException;
import dev.berth.cli.model.GpuNodeView;
import dev.berth.cli.model.GpuQueueView;
import dev.berth.cli.model.NoSuchWorkloadException;
import dev.berth.cli.model.VisibleWorkloads;
import dev.berth.cli.model.WorkloadLookup;
import dev.berth.cli.model.WorkloadView;
import dev.berth.cli.shell.Polling;
import dev.berth.request.Spelling;
import dev.berth.request.Text;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * Reads Berth's objects.
 *
 * @param namespace the namespace that {@code -n} names, or else the context's
 */
public record BerthClient(ApiClient api, String namespace) {
    public static final String BERTH = "/apis/" + Names.GROUP + "/" + Names.VERSION;

    /** How long to wait for the operator to create or move a mirror. */
    private static final Duration MIRROR_DELAY = Duration.ofSeconds(5);

    public static String workloadsPath(String namespace) {
        return BERTH + "/namespaces/" + namespace + "/gpuworkloads";
    }

    public static String path(WorkloadView workload) {
        return workloadsPath(workload.namespace()) + "/" + workload.name();
    }

    public static String podsPath(String namespace) {
        return "/api/v1/namespaces/" + namespace + "/pods";
    }

    public static String gpuNodePath(String name) {
        return BERTH + "/gpunodes/" + ApiClient.checked("node", name);
    }

    public List<WorkloadView> workloadsHere() {
        return workloads(workloadsPath(namespace));
    }

    public List<WorkloadView> allWorkloads() {
        return workloads(BERTH + "/gpuworkloads");
    }

    /** Lists the whole cluster's workloads if the user may, and else the namespace's. */
    public VisibleWorkloads visibleWorkloads() {
        return ApiClient.ifAllowed(() -> new VisibleWorkloads(allWorkloads(), Optional.empty()))
                .orElseGet(() -> new VisibleWorkloads(workloadsHere(), Optional.of(namespace)));
    }

    /** The GpuWorkload of this name, or else that of the pod that has the name now. A kind may lead the name, as kubectl prints it. */
    public WorkloadView workload(String typed) {
        String name =
                ApiClient.checked("workload", typed.replaceFirst("^(gw|gpuworkloads?(\\.berth\\.dev)?|pods?)/", ""));
        Optional<WorkloadView> named =
                api.find(workloadsPath(namespace) + "/" + name).map(WorkloadView::read);
        if (named.isPresent() && !named.get().mirror() && !typed.matches("pods?/.*")) {
            return named.get();
        }
        WorkloadLookup lookup = Polling.until(MIRROR_DELAY, () -> lookUp(name, named), each -> !each.awaitsMirror());
        if (lookup.awaitsMirror()) {
            throw new CliException("the pod " + name
                    + " has no GpuWorkload yet; try again in a moment, and if that lasts, run kubectl berth doctor");
        }
        return lookup.best().orElseThrow(() -> notFound(name, lookup.candidates()));
    }

    /** A mirror is followed by its pod, because it moves to another name when a new pod takes its name. */
    public WorkloadView reread(WorkloadView workload) {
        return api.find(path(workload))
                .map(WorkloadView::read)
                .filter(found -> found.uid().equals(workload.uid()))
                .or(() -> workload.mirroredPodUid()
                        .flatMap(uid -> Polling.until(MIRROR_DELAY, () -> mirrorOf(uid), Optional::isPresent)))
                .orElseThrow(() -> new CliException(workload.name() + " has been deleted"));
    }

    /** Lists the GpuQueues. It is empty if the user may not, or if the cluster's Berth is too old to have them. */
    public List<GpuQueueView> visibleQueues() {
        try {
            return api.list(BERTH + "/gpuqueues").stream()
                    .map(GpuQueueView::read)
                    .toList();
        } catch (RequestRefusedException e) {
            if (e.lacksRight() || e.code() == 404) {
                return List.of();
            }
            throw e;
        }
    }

    public List<GpuNodeView> gpuNodes() {
        return api.list(BERTH + "/gpunodes").stream().map(GpuNodeView::read).toList();
    }

    /** Returns the GpuNodes with these names, or all of them if no name is given. */
    public List<GpuNodeView> gpuNodes(List<String> names) {
        return names.isEmpty()
                ? gpuNodes()
                : names.stream().distinct().map(this::node).toList();
    }

    public GpuNodeView node(String name) {
        return api.find(gpuNodePath(name)).map(GpuNodeView::read).orElseThrow(() -> {
            List<String> known = gpuNodes().stream().map(GpuNodeView::name).toList();
            return new CliException("there is no GPU node " + Text.quote(name) + "; "
                    + (known.isEmpty()
                            ? "there is none at all, and kubectl berth doctor says why"
                            : "did you mean " + Spelling.nearest(name, known) + "?"));
        });
    }

    /** Lists the namespace only if the GpuWorkload of that name is not the pod's. */
    private WorkloadLookup lookUp(String name, Optional<WorkloadView> named) {
        Optional<JsonNode> pod = ApiClient.ifAllowed(() -> api.find(podsPath(namespace) + "/" + name))
                .flatMap(found -> found);
        WorkloadLookup direct = new WorkloadLookup(name, pod, named.stream().toList());
        return direct.ofPresentPod().isPresent() ? direct : new WorkloadLookup(name, pod, workloadsHere());
    }

    private Optional<WorkloadView> mirrorOf(String podUid) {
        return workloads(workloadsPath(namespace) + ApiClient.query("labelSelector", Names.MIRROR_LABEL + "=" + podUid))
                .stream()
                .findFirst();
    }

    private CliException notFound(String name, List<WorkloadView> here) {
        List<String> known = here.stream().map(WorkloadView::name).toList();
        return new NoSuchWorkloadException(
                "the namespace " + namespace + " has no GPU workload or pod " + Text.quote(name) + "; "
                        + (known.isEmpty()
                                ? "name another namespace with -n"
                                : "did you mean " + Spelling.nearest(name, known) + ", or another namespace (-n)?"));
    }

    private List<WorkloadView> workloads(String path) {
        return api.list(path).stream().map(WorkloadView::read).toList();
    }
}
