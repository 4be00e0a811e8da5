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
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import io.fabric8.kubernetes.api.model.apps.DaemonSetBuilder;
import java.util.Map;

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

    /** Owned by its service account, so that it goes when Berth is uninstalled. */
    DaemonSet desired(ServiceAccount account) {
        String namespace = account.getMetadata().getNamespace();
        boolean nri = injection.mode() == GpuInjection.Mode.NRI;
        return new DaemonSetBuilder()
                .withNewMetadata()
                .withName(NAME)
                .withNamespace(namespace)
                .withLabels(LABELS)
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
                .withAnnotations(
                        nri ? Map.of(GpuInjection.NRI_PREFIX + "agent", injection.cdiKind() + "=all") : Map.of())
                .endMetadata()
                .withSpec(pod(namespace))
                .endTemplate()
                .endSpec()
                .build();
    }

    private PodSpec pod(String namespace) {
        return new PodSpecBuilder()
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
                        hostPath("pods", kubeletRoot + "/pods"),
                        hostPath("state", "/var/lib/berth", "DirectoryOrCreate"))
                .build();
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
                        new EnvVar("BERTH_KUBELET_ROOT", "/host/kubelet", null),
                        new EnvVar("BERTH_STATE_DIR", "/host/state", null))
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
                .withLivenessProbe(probe())
                .addNewVolumeMount()
                .withName("proc")
                .withMountPath("/host/proc")
                .withReadOnly(true)
                .endVolumeMount()
                // The journal of changed settings must outlive the container.
                .addNewVolumeMount()
                .withName("state")
                .withMountPath("/host/state")
                .endVolumeMount()
                // Writable for cpuFrequencyScaling, and for the pods' cpu.weight.
                .addNewVolumeMount()
                .withName("sys")
                .withMountPath("/host/sys")
                .endVolumeMount()
                // Writable for the file that ends the wait of a pod's preStop hook.
                .addNewVolumeMount()
                .withName("pods")
                .withMountPath("/host/kubelet/pods")
                .withMountPropagation("HostToContainer")
                .endVolumeMount()
                .build();
    }

    private static Probe probe() {
        return new ProbeBuilder()
                .withNewHttpGet()
                .withPath("/healthz")
                .withNewPort("metrics")
                .endHttpGet()
                .withInitialDelaySeconds(60)
                .withPeriodSeconds(15)
                .withTimeoutSeconds(10)
                .withFailureThreshold(4)
                .build();
    }

    private static Volume hostPath(String name, String path) {
        return hostPath(name, path, "Directory");
    }

    private static Volume hostPath(String name, String path, String type) {
        return new VolumeBuilder().withName(name).withNewHostPath(path, type).build();
    }
}
