package dev.berth.agent.kube.status;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Enforcement;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GrantAnswer;
import dev.berth.api.GrantAnswerBuilder;
import dev.berth.api.PodRef;
import java.util.List;
import org.junit.jupiter.api.Test;

class StatusChangeTest {
    @Test
    void aNewCapCanWaitForThePodsFirstUseButASuggestedSizeCannot() {
        GpuNodeStatus capped = withCap(new GrantAnswer.Cap(Enforcement.Library, null));
        GpuNodeStatus refused = withCap(new GrantAnswer.Cap(Enforcement.Library, 4096L));

        assertThat(StatusChange.between(withCap(null), capped)).isEqualTo(StatusChange.PLANNING);
        assertThat(StatusChange.between(capped, refused)).isEqualTo(StatusChange.DECISION);
    }

    private static GpuNodeStatus withCap(GrantAnswer.Cap cap) {
        return GpuNodeStatus.NONE.withGrants(List.of(GrantAnswerBuilder.builder()
                .id("grant")
                .bootId("boot")
                .pod(new PodRef("team", "pod", "uid", null))
                .accepted(true)
                .cap(cap)
                .build()));
    }
}
