package dev.berth.agent.app;

import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/**
 * The flags of {@code berth-agent run}. Each can also come from a variable, so that {@code --dump-config} in the
 * agent's pod finds the same values.
 */
final class AgentOptions {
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
            description = "A folder of the host, for the journal of changed settings. Default: ${DEFAULT-VALUE}.")
    Path stateDir = Path.of("");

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
}
