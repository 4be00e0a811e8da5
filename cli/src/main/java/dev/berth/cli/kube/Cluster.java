package dev.berth.cli.kube;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.Names;
import dev.berth.cli.model.CliException;
import dev.berth.cli.model.Machine;
import dev.berth.cli.model.NoSuchWorkloadException;
import dev.berth.cli.model.Visible;
import dev.berth.cli.model.Workload;
import dev.berth.cli.model.WorkloadLookup;
import dev.berth.cli.shell.Polling;
import dev.berth.request.Spelling;
import dev.berth.request.Text;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * Berth's objects.
 *
 * @param namespace the one that {@code -n} names, else the context's
 */
public record Cluster(Api api, String namespace) {
    public static final String BERTH = "/apis/" + Names.GROUP + "/" + Names.VERSION;

    /** How long to wait for the operator to create or move a mirror. */
    private static final Duration MIRROR_DELAY = Duration.ofSeconds(5);

    public static String workloadsPath(String namespace) {
        return BERTH + "/namespaces/" + namespace + "/gpuworkloads";
    }

    public static String path(Workload workload) {
        return workloadsPath(workload.namespace()) + "/" + workload.name();
    }

    public static String podsPath(String namespace) {
        return "/api/v1/namespaces/" + namespace + "/pods";
    }

    public static String machinePath(String name) {
        return BERTH + "/gpunodes/" + Api.checked("node", name);
    }

    public List<Workload> workloadsHere() {
        return workloads(workloadsPath(namespace));
    }

    public List<Workload> allWorkloads() {
        return workloads(BERTH + "/gpuworkloads");
    }

    /** The whole cluster's if the user may list them, else the namespace's. */
    public Visible visibleWorkloads() {
        return Api.ifAllowed(() -> new Visible(allWorkloads(), Optional.empty()))
                .orElseGet(() -> new Visible(workloadsHere(), Optional.of(namespace)));
    }

    /** The GpuWorkload of this name, or else that of the pod that has the name now. A kind may lead the name, as kubectl prints it. */
    public Workload workload(String typed) {
        String name = Api.checked("workload", typed.replaceFirst("^(gw|gpuworkloads?(\\.berth\\.dev)?|pods?)/", ""));
        Optional<Workload> named =
                api.find(workloadsPath(namespace) + "/" + name).map(Workload::read);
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
    public Workload reread(Workload workload) {
        return api.find(path(workload))
                .map(Workload::read)
                .filter(found -> found.uid().equals(workload.uid()))
                .or(() -> workload.mirroredPodUid()
                        .flatMap(uid -> Polling.until(MIRROR_DELAY, () -> mirrorOf(uid), Optional::isPresent)))
                .orElseThrow(() -> new CliException(workload.name() + " has been deleted"));
    }

    public List<Machine> machines() {
        return api.list(BERTH + "/gpunodes").stream().map(Machine::read).toList();
    }

    /** Those of these names, or all for none. */
    public List<Machine> machines(List<String> names) {
        return names.isEmpty()
                ? machines()
                : names.stream().distinct().map(this::machine).toList();
    }

    public Machine machine(String name) {
        return api.find(machinePath(name)).map(Machine::read).orElseThrow(() -> {
            List<String> known = machines().stream().map(Machine::name).toList();
            return new CliException("there is no GPU node " + Text.quote(name) + "; "
                    + (known.isEmpty()
                            ? "there is none at all, and kubectl berth doctor says why"
                            : "did you mean " + Spelling.nearest(name, known) + "?"));
        });
    }

    /** Lists the namespace only if the GpuWorkload of that name is not the pod's. */
    private WorkloadLookup lookUp(String name, Optional<Workload> named) {
        Optional<JsonNode> pod =
                Api.ifAllowed(() -> api.find(podsPath(namespace) + "/" + name)).flatMap(found -> found);
        WorkloadLookup direct = new WorkloadLookup(name, pod, named.stream().toList());
        return direct.ofPresentPod().isPresent() ? direct : new WorkloadLookup(name, pod, workloadsHere());
    }

    private Optional<Workload> mirrorOf(String podUid) {
        return workloads(workloadsPath(namespace) + Api.query("labelSelector", Names.MIRROR_LABEL + "=" + podUid))
                .stream()
                .findFirst();
    }

    private CliException notFound(String name, List<Workload> here) {
        List<String> known = here.stream().map(Workload::name).toList();
        return new NoSuchWorkloadException(
                "the namespace " + namespace + " has no GPU workload or pod " + Text.quote(name) + "; "
                        + (known.isEmpty()
                                ? "name another namespace with -n"
                                : "did you mean " + Spelling.nearest(name, known) + ", or another namespace (-n)?"));
    }

    private List<Workload> workloads(String path) {
        return api.list(path).stream().map(Workload::read).toList();
    }
}
