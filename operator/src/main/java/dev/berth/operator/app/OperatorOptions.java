package dev.berth.operator.app;

import static java.util.Objects.requireNonNullElse;

import dev.berth.operator.autoscaling.Autoscaler;
import dev.berth.operator.autoscaling.AutoscalingConfig;
import dev.berth.operator.binding.SchedulerConfig;
import dev.berth.operator.node.AgentPodOptions;
import dev.berth.operator.node.GpuInjection;
import dev.berth.operator.node.InjectionChoice;
import dev.berth.operator.placement.PlacementPolicy;
import dev.berth.operator.placement.filter.Selector;
import dev.berth.operator.scheduler.SchedulingStrategy;
import dev.berth.operator.webhook.tls.CertificateSource;
import dev.berth.operator.webhook.tls.SelfSignedCertificates;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The operator's command-line options. */
final class OperatorOptions {
    @Option(names = "--namespace", description = "Where the operator and the agents run.")
    String namespace = "berth-system";

    @Option(
            names = "--webhook-address",
            description = "The address that the webhook listens on. In a pod, give the pod's IP.")
    String webhookAddress = "127.0.0.1";

    @Option(names = "--webhook-port", description = "The webhook's port.")
    int webhookPort = 9443;

    @Option(
            names = "--webhook-host",
            description =
                    "The name or IP by which the API server calls the webhook, for the certificate that the operator makes. Default: berth-webhook.NAMESPACE.svc")
    @Nullable
    String webhookHost;

    @Option(
            names = "--certificate-life",
            defaultValue = "2160h",
            description = "How long the operator's own certificate is valid. It is renewed after half of that time.")
    Duration certificateLife = Duration.ZERO;

    @Option(
            names = "--tls-cert-file",
            description =
                    "A certificate chain in PEM, to serve in place of the operator's own. It is read again as it changes.")
    @Nullable
    Path certificateFile;

    @Option(
            names = "--tls-key-file",
            description = "The certificate's key, as PKCS#8 in PEM. By default it is read from the certificate's file.")
    @Nullable
    Path keyFile;

    @Option(names = "--metrics-address", description = "The address of /metrics, /readyz and /healthz.")
    String metricsAddress = "127.0.0.1";

    @Option(
            names = "--metrics-port",
            description = "The port of /metrics, /readyz and /healthz. Without it they are not served.")
    @Nullable
    Integer metricsPort;

    @Option(
            names = "--lease-duration",
            defaultValue = "15s",
            description = "How long the other replicas wait for a leader that has become unresponsive.")
    Duration leaseDuration = Duration.ZERO;

    @Option(
            names = "--agent-options",
            paramLabel = "JSON",
            showDefaultValue = picocli.CommandLine.Help.Visibility.NEVER,
            description = "Changes to the agents' pods, as the chart writes them.")
    AgentPodOptions agentOptions = AgentPodOptions.NONE;

    @Option(
            names = "--agent-image",
            showDefaultValue = picocli.CommandLine.Help.Visibility.NEVER,
            description = "The image of the agents' DaemonSet.")
    String agentImage = "";

    @Option(
            names = "--gpu-node-selector",
            split = ",",
            paramLabel = "KEY=VALUE",
            description = "The labels of the nodes that get an agent. Default: nvidia.com/gpu.present=true")
    @Nullable
    Map<String, String> gpuNodeSelector;

    @Option(names = "--kubelet-root", description = "The kubelet's folder on the nodes.")
    String kubeletRoot = "/var/lib/kubelet";

    /** The values of {@code --gpu-injection}. */
    enum InjectionOption {
        AUTO,
        DRA,
        ENV,
        CDI,
        NRI
    }

    @Option(
            names = "--gpu-injection",
            paramLabel = "auto|dra|env|cdi|nri",
            description = "How a container is given its GPU.")
    InjectionOption injectionMode = InjectionOption.AUTO;

    @Option(
            names = "--runtime-class",
            description =
                    "The RuntimeClass of pods that name none. An empty value sets none. Default: nvidia for env and cdi.")
    @Nullable
    String runtimeClass;

    @Option(
            names = "--cdi-kind",
            description = "The kind in CDI device names. Default: runtime.nvidia.com/gpu, but nvidia.com/gpu for nri.")
    @Nullable
    String cdiKind;

    @Option(
            names = "--max-priority",
            description = "The highest priority that a pod may state, where its Namespace sets no cap.")
    int maxPriority = 1000;

    @Option(
            names = "--max-checkpoint-grace",
            defaultValue = "5m",
            description = "The longest time that Berth waits for a checkpoint, whatever a pod asks for.")
    Duration maxCheckpointGrace = Duration.ZERO;

    @Option(
            names = "--max-termination-grace",
            defaultValue = "1m",
            description = "The longest termination grace that a pod gets when Berth evicts it.")
    Duration maxTerminationGrace = Duration.ZERO;

    @Option(
            names = "--backfill-window",
            defaultValue = "30s",
            description = "How long anything that fits may pass a waiting pod, before room is reserved for it.")
    Duration backfillWindow = Duration.ZERO;

    @Option(
            names = "--placement",
            paramLabel = "fragmentation-aware|best-fit|spread",
            defaultValue = "fragmentation-aware",
            description = "How to choose among the GPUs that a pod fits.")
    PlacementPolicy placement = PlacementPolicy.FRAGMENTATION_AWARE;

    @Option(
            names = "--release-timeout",
            defaultValue = "15s",
            description = "How long a waiting pod counts on the memory of an ended pod before it tries elsewhere.")
    Duration releaseTimeout = Duration.ZERO;

    @Option(
            names = "--bind-timeout",
            defaultValue = "20s",
            description = "How long the scheduler may fail to place a pinned pod before it is replaced.")
    Duration bindTimeout = Duration.ZERO;

    @Option(
            names = "--gang-timeout",
            defaultValue = "5m",
            description = "How long a gang may run with fewer pods than its minimum, before it gives its GPUs back.")
    Duration gangTimeout = Duration.ZERO;

    @Option(
            names = "--topology-labels",
            split = ",",
            paramLabel = "LABEL",
            description =
                    "The node labels that group nodes by nearness, the widest first. Default: the zone, and the network levels of GKE, EKS and NVIDIA.")
    @Nullable
    List<String> topologyLabels;

    @Option(
            names = "--autoscaler",
            paramLabel = "cluster-autoscaler|karpenter|none",
            description = "The autoscaler to ask for nodes. By default the operator looks for one.")
    @Nullable
    Autoscaler autoscaler;

    @Option(
            names = "--autoscaler-node-selector",
            split = ",",
            paramLabel = "KEY=VALUE",
            description = "The labels of the nodes to ask for. Default: those of --gpu-node-selector.")
    @Nullable
    Map<String, String> autoscalerNodeSelector;

    AutoscalingConfig autoscaling() {
        return new AutoscalingConfig(
                namespace, requireNonNullElse(autoscalerNodeSelector, gpuNodeLabels()), agentImage);
    }

    Map<String, String> gpuNodeLabels() {
        return requireNonNullElse(gpuNodeSelector, Map.of("nvidia.com/gpu.present", "true"));
    }

    CertificateSource certificates(KubernetesClient client, InstantSource clock) {
        return certificateFile == null
                ? new SelfSignedCertificates(
                        client,
                        namespace,
                        requireNonNullElse(webhookHost, "berth-webhook." + namespace + ".svc"),
                        certificateLife,
                        clock)
                : new CertificateSource.FromFiles(
                        certificateFile, requireNonNullElse(keyFile, certificateFile), Duration.ofSeconds(10));
    }

    /** A pod's host name is its own name. The port tells apart replicas that share a host. */
    String identity() {
        return requireNonNullElse(System.getenv("HOSTNAME"), "localhost") + "_" + webhookPort;
    }

    Optional<String> problem() {
        if (agentImage.isBlank()) {
            return Optional.of("Name the agents' image with --agent-image.");
        }
        return leaseDuration.toSeconds() < 2 || certificateLife.toSeconds() < 10
                ? Optional.of("--lease-duration must be at least 2s, and --certificate-life at least 10s.")
                : Optional.empty();
    }

    GpuInjection injection(Supplier<InjectionChoice.Cluster> cluster) {
        Optional<String> runtime = Optional.ofNullable(runtimeClass);
        Optional<String> kind = Optional.ofNullable(cdiKind);
        return injectionMode == InjectionOption.AUTO
                ? InjectionChoice.choose(cluster.get(), runtime, kind)
                : GpuInjection.of(GpuInjection.Mode.valueOf(injectionMode.name()), runtime, kind);
    }

    SchedulerConfig schedulerConfig(GpuInjection injection) {
        return new SchedulerConfig(
                Selector.of(gpuNodeLabels()),
                maxCheckpointGrace,
                maxTerminationGrace,
                new SchedulingStrategy(
                        placement,
                        backfillWindow,
                        requireNonNullElse(topologyLabels, SchedulingStrategy.DEFAULT_TOPOLOGY)),
                releaseTimeout,
                bindTimeout,
                gangTimeout,
                injection);
    }
}
