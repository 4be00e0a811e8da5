package dev.berth.cli.gpu;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.cli.Samples;
import dev.berth.cli.model.GpuNodeView;
import dev.berth.cli.text.Json;
import java.util.List;
import org.junit.jupiter.api.Test;

class CordonsTest {
    private final GpuNodeView node = Samples.node("'cordonedGpus': [0, 'GPU-gone'], 'drainedGpus': ['GPU-a']", "");

    @Test
    void aGpuGoesInOnceAndByItsUuid() {
        assertThat(Json.tree(Cordons.drain(node.spec(), node.status().gpus())))
                .isEqualTo(
                        Samples.json("{'cordonedGpus': [0, 'GPU-gone', 'GPU-b'], 'drainedGpus': ['GPU-a', 'GPU-b']}"));
    }

    @Test
    void uncordonLiftsEverySpellingOfTheGpuAndNothingElse() {
        assertThat(uncordon("0"))
                .isEqualTo(uncordon("gpu-a"))
                .isEqualTo(Samples.json("{'cordonedGpus': ['GPU-gone'], 'drainedGpus': []}"));
        assertThat(uncordon("GPU-gone")).isEqualTo(Samples.json("{'cordonedGpus': [0], 'drainedGpus': ['GPU-a']}"));
        assertThat(uncordon("all")).isEqualTo(Samples.json("{'cordonedGpus': [], 'drainedGpus': []}"));
        assertThatThrownBy(() -> uncordon("7")).hasMessage("n has no GPU \"7\"; write one of 0, 1, or a UUID");
    }

    private JsonNode uncordon(String name) {
        return Json.tree(Cordons.uncordon(node, List.of(name)));
    }
}
