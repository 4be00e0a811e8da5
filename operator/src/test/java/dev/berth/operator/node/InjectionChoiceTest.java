package dev.berth.operator.node;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.operator.cache.NodeRecord;
import dev.berth.operator.placement.filter.NodeFacts;
import dev.berth.operator.placement.filter.Resources;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class InjectionChoiceTest {
    @ParameterizedTest
    @CsvSource({
        "true,  false, v1.34.3+k3s1,  containerd://2.1.4-k3s2, true,  DRA, ''",
        "true,  false, v1.36.0-eks-1, cri-o://1.36.0,          false, DRA, ''",
        "true,  false, v1.34.3,       containerd://1.7.28,     true,  CDI, nvidia",
        "true,  false, v1.34.3,       containerd://1.7.28,     false, CDI, ''",
        "true,  false, v1.33.4,       containerd://2.0.4,      true,  CDI, nvidia",
        "true,  true,  v1.33.4,       containerd://1.7.28,     true,  DRA, ''",
        "false, false, v1.34.3,       containerd://2.1.4,      true,  CDI, nvidia"
    })
    void choosesWhatEveryNodeCanDo(
            boolean served,
            boolean chosenBefore,
            String kubelet,
            String runtime,
            boolean hasClass,
            GpuInjection.Mode mode,
            String runtimeClass) {
        List<NodeRecord> nodes = List.of(node("v1.34.3", "containerd://2.1.4"), node(kubelet, runtime));

        GpuInjection chosen = InjectionChoice.choose(
                new InjectionChoice.Cluster(served, chosenBefore, hasClass, nodes), Optional.empty(), Optional.empty());

        assertThat(chosen.mode()).isEqualTo(mode);
        assertThat(chosen.runtimeClass()).isEqualTo(runtimeClass);
    }

    private static NodeRecord node(String kubelet, String runtime) {
        return new NodeRecord(
                "uid", new NodeFacts("node", Map.of(), List.of(), Resources.NONE), Map.of(), kubelet, runtime);
    }
}
