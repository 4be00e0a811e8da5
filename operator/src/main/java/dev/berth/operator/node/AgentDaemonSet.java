package dev.berth.operator.node;

import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerBuilder;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodSpecBuilder;
import io.fabric8.kubernetes.api.model.Probe;
import io.fabric8.kubernetes.api.model.ProbeBuilder;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.ServiceAccount;
import io.fabric8.kubernetes.api.model.Volume;
import io.fabric8.kubernetes.api.model.VolumeBuilder;
import io.fabric8.kubernetes.api.model.VolumeMountBuilder;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import io.fabric8.kubernetes.api.model.apps.DaemonSetBuilder;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What the agents' DaemonSet should be.
 *
 * @param kubeletRoot the kubelet's folder on the nodes
 */
public record AgentDaemonSet(
        String image, Map<String, String> nodeSelector, String kubeletRoot, GpuInjection injection) {
    /** The name of the DaemonSet and of its service account. */
    static final String NAME = "berth-agent";

    private static final Map<String, String> LABELS =
            Map.of("app.kubernetes.io/name", NAME, "app.kubernetes.io/part-of", "berth");

    private static final EnvVar USES_DRA = new EnvVar("BERTH_DRA", "true", null);
    private static final String HOST_ROOT = "/host/proc/1/root";

    /** The container runtime is told the paths of the pods' folders, so the agent sees them where the host does. */
    private static final String STATE_DIR = "/var/lib/berth";

    /** After an uninstall the agent stays for as long as pods have its claims. Otherwise it ends within seconds. */
    private static final Duration TERMINATION_GRACE = Duration.ofDays(365);

    /** Names the agent image for which gpu.injection=auto has chosen the mode. */
    private static final String CHOSEN_FOR = "berth.dev/injection-chosen-for";

    /**
     * Returns the mode that an operator which starts now must keep. The replicas must agree, so a choice holds until the
     * next upgrade. DRA stays even then, so that one old node does not take the cap from all the others.
     */
    static Optional<GpuInjection.Mode> settledMode(DaemonSet stored, String image) {
        return usesDra(stored)
                ? Optional.of(GpuInjection.Mode.DRA)
                : Optional.of(GpuInjection.Mode.CDI)
                        .filter(_ -> image.equals(
                                stored.getMetadata().getAnnotations().get(CHOSEN_FOR)));
    }

    private static boolean usesDra(DaemonSet stored) {
        return stored.getSpec()
                .getTemplate()
                .getSpec()
                .getContainers()
                .getFirst()
                .getEnv()
                .contains(USES_DRA);
    }

    /** Owned by its service account, so that it goes when Berth is uninstalled. */
    DaemonSet desired(ServiceAccount account) {
        String namespace = account.getMetadata().getNamespace();
        return new DaemonSetBuilder()
                .withNewMetadata()
                .withName(NAME)
                .withNamespace(namespace)
                .withLabels(LABELS)
                .withAnnotations(injection.automatic() ? Map.of(CHOSEN_FOR, image) : Map.of())
                .withOwnerReferences(new OwnerReference(
                        "v1",
                        null,
                        true,
                        "ServiceAccount",
                        NAME,
                        account.getMetadata().getUid()))
                .endMetadata()
                .withNewSpec()
                .withNewSelector()
                .withMatchLabels(LABELS)
                .endSelector()
                .withNewTemplate()
                .withNewMetadata()
                .withLabels(LABELS)
                .endMetadata()
                .withSpec(pod(namespace))
                .endTemplate()
                .endSpec()
                .build();
    }

    private PodSpec pod(String namespace) {
        PodSpec pod = new PodSpecBuilder()
                .withTerminationGracePeriodSeconds(TERMINATION_GRACE.toSeconds())
                .withServiceAccountName(NAME)
                .withPriorityClassName("system-node-critical")
                .withRuntimeClassName(injection.runtimeClass().isEmpty() ? null : injection.runtimeClass())
                // NVML reports the host's PIDs, and the checkpoint signal is sent to them.
                .withHostPID(true)
                .withNodeSelector(nodeSelector)
                .addNewToleration()
                .withOperator("Exists")
                .endToleration()
                .withContainers(container(namespace))
                .withVolumes(
                        hostPath("proc", "/proc"),
                        hostPath("sys", "/sys"),
                        hostPath("plugins", kubeletRoot + "/plugins_registry", "DirectoryOrCreate"),
                        hostPath("state", STATE_DIR, "DirectoryOrCreate"))
                .build();
        Container agent = pod.getContainers().getFirst();
        if (injection.mode() == GpuInjection.Mode.DRA) {
            // Only pods from before the change to DRA have files in the kubelet's folder.
            agent.getEnv().addAll(List.of(USES_DRA, new EnvVar("BERTH_KUBELET_ROOT", HOST_ROOT + kubeletRoot, null)));
        } else {
            // Each pod's BERTH_DIR is an emptyDir below this folder, and no narrower mount reaches all of them.
            pod.getVolumes().add(hostPath("pods", kubeletRoot + "/pods"));
            agent.getVolumeMounts()
                    .add(new VolumeMountBuilder()
                            .withName("pods")
                            .withMountPath("/host/kubelet/pods")
                            .withMountPropagation("HostToContainer")
                            .build());
            agent.getEnv().add(new EnvVar("BERTH_KUBELET_ROOT", "/host/kubelet", null));
        }
        return pod;
    }

    private Container container(String namespace) {
        return new ContainerBuilder()
                .withName("agent")
                .withImage(image)
                .withArgs("run")
                // As variables, so that "berth-agent --dump-config" in the pod sees them too.
                .addToEnv(
                        new EnvVar("BERTH_NAMESPACE", namespace, null),
                        new EnvVar("BERTH_PROC_ROOT", "/host/proc", null),
                        new EnvVar("BERTH_SYS_ROOT", "/host/sys", null),
                        new EnvVar("BERTH_HOST_ROOT", HOST_ROOT, null),
                        new EnvVar("BERTH_PLUGIN_DIR", "/host/plugins_registry", null),
                        new EnvVar("BERTH_STATE_DIR", STATE_DIR, null))
                .addNewEnv()
                .withName("NODE_NAME")
                .withNewValueFrom()
                .withNewFieldRef("v1", "spec.nodeName")
                .endValueFrom()
                .endEnv()
                .addNewEnv()
                .withName("NVIDIA_VISIBLE_DEVICES")
                .withValue(injection.allDevices())
                .endEnv()
                .addNewEnv()
                .withName("NVIDIA_DRIVER_CAPABILITIES")
                .withValue("utility")
                .endEnv()
                .withNewResources()
                .withRequests(Map.of("cpu", new Quantity("50m"), "memory", new Quantity("192Mi")))
                .endResources()
                // Container runtimes' AppArmor and SELinux profiles would stop a signal to another container.
                .withNewSecurityContext()
                .withPrivileged(true)
                .endSecurityContext()
                // A busy node may take minutes to start the agent.
                .withStartupProbe(probe(40))
                .withLivenessProbe(probe(4))
                .addNewVolumeMount()
                .withName("proc")
                .withMountPath("/host/proc")
                .withReadOnly(true)
                .endVolumeMount()
                // The journal must outlive the container, and the host must see each pod's tmpfs.
                .addNewVolumeMount()
                .withName("state")
                .withMountPath(STATE_DIR)
                .withMountPropagation("Bidirectional")
                .endVolumeMount()
                // Writable for cpuFrequencyScaling, and for the pods' cpu.weight.
                .addNewVolumeMount()
                .withName("sys")
                .withMountPath("/host/sys")
                .endVolumeMount()
                .addNewVolumeMount()
                .withName("plugins")
                .withMountPath("/host/plugins_registry")
                .endVolumeMount()
                .build();
    }

    private static Probe probe(int failures) {
        return new ProbeBuilder()
                .withNewHttpGet()
                .withPath("/healthz")
                .withNewPort("metrics")
                .endHttpGet()
                .withPeriodSeconds(15)
                .withTimeoutSeconds(30)
                .withFailureThreshold(failures)
                // Or the kubelet would wait for a stuck agent throughout the pod's own grace.
                .withTerminationGracePeriodSeconds(40L)
                .build();
    }

    private static Volume hostPath(String name, String path) {
        return hostPath(name, path, "Directory");
    }

    private static Volume hostPath(String name, String path, String type) {
        return new VolumeBuilder().withName(name).withNewHostPath(path, type).build();
    }
}
