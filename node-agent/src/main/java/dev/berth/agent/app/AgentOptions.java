package dev.berth.agent.app;

import static java.util.Objects.requireNonNullElse;

import dev.berth.agent.cap.CapCheck;
import dev.berth.agent.dra.DraSettings;
import dev.berth.agent.host.DriverFiles;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;

/**
 * The flags of {@code berth-agent run}. Each can also come from a variable, so that {@code --dump-config} in the
 * agent's pod finds the same values.
 */
public final class AgentOptions {
    @Option(
            names = "--node",
            paramLabel = "NAME",
            defaultValue = "${env:NODE_NAME}",
            description = "This node's name. Default: the variable NODE_NAME.")
    @Nullable
    String node;

    @Option(
            names = "--namespace",
            paramLabel = "NAME",
            defaultValue = "${env:BERTH_NAMESPACE:-berth-system}",
            description = "Where the Lease is kept. Default: ${DEFAULT-VALUE}.")
    String namespace = "";

    @Option(
            names = "--proc-root",
            paramLabel = "DIR",
            defaultValue = "${env:BERTH_PROC_ROOT:-/proc}",
            description = "The host's /proc. Default: ${DEFAULT-VALUE}.")
    Path procRoot = Path.of("");

    @Option(
            names = "--sys-root",
            paramLabel = "DIR",
            defaultValue = "${env:BERTH_SYS_ROOT:-/sys}",
            description = "The host's /sys. Default: ${DEFAULT-VALUE}.")
    Path sysRoot = Path.of("");

    @Option(
            names = "--kubelet-root",
            paramLabel = "DIR",
            defaultValue = "${env:BERTH_KUBELET_ROOT:-/var/lib/kubelet}",
            description = "The kubelet's folder. Default: ${DEFAULT-VALUE}.")
    Path kubeletRoot = Path.of("");

    @Option(
            names = "--state-dir",
            paramLabel = "DIR",
            defaultValue = "${env:BERTH_STATE_DIR:-/var/lib/berth}",
            description =
                    "A folder of the host, at the host's own path, for the journal and the pods' folders. Default: ${DEFAULT-VALUE}.")
    Path stateDir = Path.of("");

    @Option(
            names = "--dra",
            defaultValue = "${env:BERTH_DRA:-false}",
            fallbackValue = "true",
            arity = "0..1",
            description = "Hand GPUs to pods as the kubelet's DRA plugin.")
    boolean dra;

    @Option(
            names = "--host-root",
            paramLabel = "DIR",
            defaultValue = "${env:BERTH_HOST_ROOT}",
            description = "Where a container sees the host's root folder, with the driver's files and the CDI specs.")
    @Nullable
    Path hostRoot;

    @Option(
            names = "--plugin-dir",
            paramLabel = "DIR",
            defaultValue = "${env:BERTH_PLUGIN_DIR}",
            description = "Where the kubelet looks for plugins. Default: plugins_registry in the kubelet's folder.")
    @Nullable
    Path pluginDir;

    @Option(
            names = "--pod-folder-mib",
            paramLabel = "N",
            defaultValue = "${env:BERTH_POD_FOLDER_MIB:-16}",
            description =
                    "The size of the tmpfs behind each BERTH_DIR under DRA. With 0 it is a plain folder. Default: ${DEFAULT-VALUE}.")
    long podFolderMiB;

    @Option(
            names = "--metrics-address",
            paramLabel = "ADDRESS",
            defaultValue = "${env:BERTH_METRICS_ADDRESS:-127.0.0.1}",
            description = "The address of /metrics and /healthz. Default: ${DEFAULT-VALUE}.")
    String metricsAddress = "";

    @Option(
            names = "--metrics-port",
            paramLabel = "PORT",
            defaultValue = "${env:BERTH_METRICS_PORT}",
            description = "Their port. Default: not served.")
    @Nullable
    Integer metricsPort;

    /** Returns the options that the agent's pod has in its variables. */
    public static AgentOptions fromEnvironment() {
        return CommandLine.populateCommand(new AgentOptions());
    }

    /** Returns the host's driver for an agent in a container, which then needs no help from the container runtime. */
    public Optional<DriverFiles> hostDriver() {
        return Optional.ofNullable(hostRoot).flatMap(DriverFiles::find);
    }

    public String nvmlLibrary() {
        return Optional.ofNullable(System.getenv("BERTH_NVML_LIBRARY"))
                .or(() ->
                        hostDriver().map(files -> files.library("libnvidia-ml").toString()))
                .orElse("libnvidia-ml.so.1");
    }

    DraSettings draSettings() {
        return new DraSettings(
                dra,
                requireNonNullElse(hostRoot, Path.of("/")),
                requireNonNullElse(pluginDir, kubeletRoot.resolve("plugins_registry")),
                stateDir.toAbsolutePath(),
                podFolderMiB,
                CapCheck.installed());
    }
}
