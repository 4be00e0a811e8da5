package dev.berth.operator.usage;

import dev.berth.api.EnergyAccount;
import dev.berth.api.FreezeReport;
import dev.berth.api.GpuCordons;
import dev.berth.api.GpuEnergy;
import dev.berth.api.GpuNodeSpec;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GpuStatus;
import dev.berth.api.Grant;
import dev.berth.api.GrantAnswer;
import dev.berth.api.GrantAnswerBuilder;
import dev.berth.api.MlPhase;
import dev.berth.api.PodRef;
import dev.berth.api.PodUsage;
import dev.berth.api.PowerPolicySpec;
import dev.berth.api.Prices;
import dev.berth.operator.cache.GpuNodeRecord;
import dev.berth.usage.VramPeak;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A node with one GPU of 16 GiB, and the figures that its agent would report. The GPU draws 10 W, and each pod 50 W more. */
final class MeteredNode {
    static final double KG_PER_JOULE = 1e-7;
    private static final long USABLE_MIB = 16384;
    private static final GpuStatus GPU = new KubernetesSerialization()
            .convertValue(Map.of("uuid", "GPU-0", "model", "T4", "usableMiB", USABLE_MIB), GpuStatus.class);

    static final class Pod {
        final PodRef ref;
        final long grantedMiB;
        long usedMiB;
        MlPhase phase = MlPhase.GpuCompute;
        boolean granted = true;

        @Nullable
        VramPeak vram;

        @Nullable
        String startedAt;

        @Nullable
        String endedAt;

        @Nullable
        FreezeReport freeze;

        private final Map<String, Double> seconds = new HashMap<>();
        private double joules;

        private Pod(PodRef ref, long grantedMiB) {
            this.ref = ref;
            this.grantedMiB = grantedMiB;
            usedMiB = grantedMiB / 2;
        }
    }

    final String name;
    final List<Pod> pods = new ArrayList<>();
    GpuCordons cordons = GpuCordons.NONE;

    @Nullable
    Prices prices;
    /** The GpuNode's UID changes with this. */
    int incarnation;

    private final Map<String, Double> joulesByNamespace = new TreeMap<>();
    private int started;

    MeteredNode(String name) {
        this.name = name;
    }

    Pod start(String namespace, String podName, long grantedMiB) {
        Pod pod = new Pod(new PodRef(namespace, podName, name + "-" + ++started, null), grantedMiB);
        pods.add(pod);
        return pod;
    }

    List<Pod> granted() {
        return pods.stream().filter(pod -> pod.granted).toList();
    }

    void run(double seconds) {
        joulesByNamespace.merge("", 10 * seconds, Double::sum);
        for (Pod pod : granted()) {
            pod.seconds.merge(pod.phase.name(), seconds, Double::sum);
            pod.joules += 50 * seconds;
            joulesByNamespace.merge(pod.ref.namespace(), 50 * seconds, Double::sum);
        }
    }

    /** What an agent does when it starts without its GpuNode. */
    void forgetCounters() {
        joulesByNamespace.clear();
        pods.removeIf(pod -> !pod.granted);
        pods.forEach(pod -> {
            pod.joules = 0;
            pod.seconds.clear();
        });
    }

    /** What the agent does with a small account when it has too many. */
    void mergeAccount(String namespace) {
        joulesByNamespace.merge("(others)", joulesByNamespace.remove(namespace), Double::sum);
    }

    /** The GpuNode before its agent has reported. */
    GpuNodeRecord unreported() {
        return new GpuNodeRecord(name, name + "/" + incarnation, 1, spec(), GpuNodeStatus.NONE);
    }

    GpuNodeRecord record() {
        GpuNodeStatus status = new GpuNodeStatus(
                "boot",
                null,
                List.of(GPU.withUsage(
                        null,
                        null,
                        0,
                        Map.of(),
                        new GpuEnergy(joulesByNamespace.getOrDefault("", 0.0), 0, null, null))),
                granted().stream()
                        .map(pod -> GrantAnswerBuilder.builder()
                                .id(pod.ref.uid())
                                .bootId("boot")
                                .pod(pod.ref)
                                .accepted(true)
                                .gpus(List.of(new GrantAnswer.Use("GPU-0", pod.grantedMiB, pod.usedMiB)))
                                .freeze(pod.freeze)
                                .build())
                        .toList(),
                List.of(),
                1,
                List.of(),
                List.of(),
                pods.stream()
                        .map(pod -> new PodUsage(
                                pod.ref,
                                pod.granted ? pod.phase : null,
                                pod.joules,
                                Map.copyOf(pod.seconds),
                                null,
                                pod.startedAt,
                                pod.endedAt,
                                pod.vram,
                                null))
                        .toList(),
                joulesByNamespace.entrySet().stream()
                        .map(account -> new EnergyAccount(
                                "policy",
                                account.getKey().isEmpty() ? null : account.getKey(),
                                account.getValue(),
                                account.getValue() * KG_PER_JOULE))
                        .toList(),
                List.of(),
                null);
        return new GpuNodeRecord(name, name + "/" + incarnation, 1, spec(), status);
    }

    private GpuNodeSpec spec() {
        List<Grant> grants = granted().stream()
                .map(pod -> new Grant(pod.ref.uid(), pod.ref, List.of(), false, 0, false))
                .toList();
        PowerPolicySpec policy = prices == null
                ? null
                : new KubernetesSerialization().convertValue(Map.of("prices", prices), PowerPolicySpec.class);
        return new GpuNodeSpec(grants, null, policy, false).withAdministratorsFieldsOf(cordons.asSpec());
    }
}
