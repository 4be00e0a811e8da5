package dev.berth.operator.node;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.Affinity;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerPortBuilder;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.LocalObjectReference;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodTemplateSpec;
import io.fabric8.kubernetes.api.model.ResourceRequirements;
import io.fabric8.kubernetes.api.model.Toleration;
import io.fabric8.kubernetes.api.model.Volume;
import io.fabric8.kubernetes.api.model.VolumeBuilder;
import io.fabric8.kubernetes.api.model.VolumeMount;
import io.fabric8.kubernetes.api.model.VolumeMountBuilder;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What an install may change in the agents' pods. The chart passes it as JSON; what is absent stays as it is.
 *
 * @param driverLibraryDir a folder on the node that holds NVML, for when no container runtime brings it
 */
public record AgentPodOptions(
        @Nullable String imagePullPolicy,
        @Nullable List<LocalObjectReference> imagePullSecrets,
        @Nullable List<Toleration> tolerations,
        @Nullable ResourceRequirements resources,
        @Nullable String priorityClassName,
        @Nullable String driverLibraryDir,
        @Nullable Integer metricsPort,
        @Nullable List<EnvVar> env,
        @Nullable List<Volume> volumes,
        @Nullable List<VolumeMount> volumeMounts,
        @Nullable Affinity affinity,
        @Nullable Map<String, String> podAnnotations,
        @Nullable Map<String, String> podLabels) {

    public static final AgentPodOptions NONE =
            new AgentPodOptions(null, null, null, null, null, null, null, null, null, null, null, null, null);

    /** The liveness probe needs a port, so the agent always has one. */
    private static final int DEFAULT_METRICS_PORT = 9400;

    void applyTo(PodTemplateSpec template) {
        // Berth's own labels and annotations win, because the DaemonSet's selector and the runtime depend on them.
        Optional.ofNullable(podLabels)
                .ifPresent(labels -> labels.forEach(template.getMetadata().getLabels()::putIfAbsent));
        Optional.ofNullable(podAnnotations)
                .ifPresent(annotations ->
                        annotations.forEach(template.getMetadata().getAnnotations()::putIfAbsent));
        PodSpec pod = template.getSpec();
        Optional.ofNullable(affinity).ifPresent(pod::setAffinity);
        Container agent = pod.getContainers().getFirst();
        Optional.ofNullable(imagePullPolicy).ifPresent(agent::setImagePullPolicy);
        Optional.ofNullable(imagePullSecrets).ifPresent(pod::setImagePullSecrets);
        Optional.ofNullable(tolerations).ifPresent(pod::setTolerations);
        Optional.ofNullable(resources).ifPresent(agent::setResources);
        Optional.ofNullable(priorityClassName).ifPresent(pod::setPriorityClassName);
        Optional.ofNullable(env).ifPresent(agent.getEnv()::addAll);
        Optional.ofNullable(volumes).ifPresent(pod.getVolumes()::addAll);
        Optional.ofNullable(volumeMounts).ifPresent(agent.getVolumeMounts()::addAll);
        int port = requireNonNullElse(metricsPort, DEFAULT_METRICS_PORT);
        agent.getEnv().add(new EnvVar("BERTH_METRICS_ADDRESS", "0.0.0.0", null));
        agent.getEnv().add(new EnvVar("BERTH_METRICS_PORT", Integer.toString(port), null));
        agent.getPorts()
                .add(new ContainerPortBuilder()
                        .withName("metrics")
                        .withContainerPort(port)
                        .build());
        if (driverLibraryDir != null && !driverLibraryDir.isEmpty()) {
            // Only this one file is loaded from there: the folder may hold another glibc than the image's.
            agent.getEnv().add(new EnvVar("BERTH_NVML_LIBRARY", "/driver/libnvidia-ml.so.1", null));
            agent.getVolumeMounts()
                    .add(new VolumeMountBuilder()
                            .withName("driver")
                            .withMountPath("/driver")
                            .withReadOnly(true)
                            .build());
            pod.getVolumes()
                    .add(new VolumeBuilder()
                            .withName("driver")
                            .withNewHostPath(driverLibraryDir, "Directory")
                            .build());
        }
    }
}
