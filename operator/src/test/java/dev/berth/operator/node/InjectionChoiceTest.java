package dev.berth.operator.node;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.operator.cache.NodeRecord;
import dev.berth.operator.placement.filter.NodeFacts;
import dev.berth.operator.placement.filter.Resources;
import io.fabric8.kubernetes.api.model.ServiceAccountBuilder;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class InjectionChoiceTest {
    @ParameterizedTest
    @CsvSource({
        "true,     , v1.34.3+k3s1,  containerd://2.1.4-k3s2, true,  DRA, ''",
        "true,     , v1.36.0-eks-1, cri-o://1.36.0,          false, DRA, ''",
        "true,     , v1.34.3,       containerd://1.7.28,     true,  CDI, nvidia",
        "true,     , v1.34.3,       containerd://1.7.28,     false, CDI, ''",
        "true,     , v1.33.4,       containerd://2.0.4,      true,  CDI, nvidia",
        "true,  CDI, v1.34.3,       containerd://2.1.4,      true,  CDI, nvidia",
        "true,  DRA, v1.33.4,       containerd://1.7.28,     true,  DRA, ''",
        "false,    , v1.34.3,       containerd://2.1.4,      true,  CDI, nvidia"
    })
    void choosesWhatEveryNodeCanDo(
            boolean served,
            GpuInjection.Mode settled,
            String kubelet,
            String runtime,
            boolean hasClass,
            GpuInjection.Mode mode,
            String runtimeClass) {
        List<NodeRecord> nodes = List.of(node("v1.34.3", "containerd://2.1.4"), node(kubelet, runtime));

        GpuInjection chosen = InjectionChoice.choose(
                new InjectionChoice.Cluster(served, Optional.ofNullable(settled), hasClass, nodes),
                Optional.empty(),
                Optional.empty());

        assertThat(chosen.mode()).isEqualTo(mode);
        assertThat(chosen.runtimeClass()).isEqualTo(runtimeClass);
    }

    @ParameterizedTest
    @CsvSource({"CDI, true, agent:1, CDI", "CDI, true, agent:2, ", "CDI, false, agent:1, ", "DRA, true, agent:2, DRA"})
    void aReplicaThatStartsLaterKeepsTheChoiceUntilAnUpgrade(
            GpuInjection.Mode stored, boolean automatic, String ownImage, GpuInjection.Mode settled) {
        DaemonSet agents = new AgentDaemonSet(
                        "agent:1", Map.of(), "/kubelet", new GpuInjection(stored, "", "", automatic))
                .desired(new ServiceAccountBuilder()
                        .withNewMetadata()
                        .withNamespace("berth")
                        .endMetadata()
                        .build());

        assertThat(AgentDaemonSet.settledMode(agents, ownImage)).isEqualTo(Optional.ofNullable(settled));
    }

    private static NodeRecord node(String kubelet, String runtime) {
        return new NodeRecord(
                "uid",
                new NodeFacts("node", Map.of(), List.of(), Resources.NONE),
                Map.of(),
                kubelet,
                runtime,
                Map.of());
    }
}
