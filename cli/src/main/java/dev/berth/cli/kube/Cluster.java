package dev.berth.cli.kube;

import dev.berth.api.Names;
import dev.berth.cli.model.CliException;
import dev.berth.cli.model.Machine;
import dev.berth.cli.model.Visible;
import dev.berth.cli.model.Workload;
import dev.berth.request.Spelling;
import dev.berth.request.Text;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * Berth's objects.
 *
 * @param namespace the one that {@code -n} names, else the context's
 */
public record Cluster(Api api, String namespace) {
    public static final String BERTH = "/apis/" + Names.GROUP + "/" + Names.VERSION;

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

    /** The workload of this name, or the one whose pod has it. A kind may lead the name, as kubectl prints it. */
    public Workload workload(String typed) {
        String name = Api.checked("workload", typed.replaceFirst("^(gw|gpuworkloads?(\\.berth\\.dev)?|pods?)/", ""));
        Optional<Workload> named =
                api.find(workloadsPath(namespace) + "/" + name).map(Workload::read);
        if (named.isPresent() && !typed.matches("pods?/.*")) {
            return named.get();
        }
        List<Workload> here = workloadsHere();
        return here.stream()
                .filter(each -> name.equals(each.status().podName()))
                .min(Comparator.comparing(each -> each.state().finished()))
                .orElseThrow(() -> new CliException("the namespace " + namespace + " has no GPU workload or pod "
                        + Text.quote(name) + "; "
                        + (here.isEmpty()
                                ? "name another namespace with -n"
                                : "did you mean "
                                        + Spelling.nearest(
                                                name,
                                                here.stream()
                                                        .map(Workload::name)
                                                        .toList()) + ", or another namespace (-n)?")));
    }

    public Workload reread(Workload workload) {
        return api.find(path(workload))
                .map(Workload::read)
                .filter(found -> found.uid().equals(workload.uid()))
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

    private List<Workload> workloads(String path) {
        return api.list(path).stream().map(Workload::read).toList();
    }
}
