package dev.berth.operator.cache;

import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import java.util.Map;
import org.junit.jupiter.api.Test;

class TableTest {
    private final Table<Node, Integer> table =
            new Table<>(Node::new, node -> Integer.valueOf(node.getMetadata().getResourceVersion()));

    @Test
    void theWatchCannotUndoAnAssumedWrite() {
        table.put("n", node("u", "8"));
        table.assume(node("u", "10"));
        table.put("n", node("u", "9"));
        assertThat(table.named("n")).contains(10);

        table.put("n", node("u", "11"));
        table.assume(node("u", "10"));
        assertThat(table.named("n")).contains(11);
    }

    @Test
    void aLateAnswerDoesNotBringBackADeletedObject() {
        table.put("n", node("u", "8"));
        table.remove("n");
        table.assume(node("u", "9"));
        assertThat(table.records()).isEmpty();
    }

    @Test
    void anObjectMadeAgainReplacesTheOldOne() {
        table.put("n", node("old", "8"));
        table.put("n", node("new", "9"));
        assertThat(table.copyByUid()).isEqualTo(Map.of("new", 9));
    }

    @Test
    void anUnreadableObjectHoldsUpNoOther() {
        table.put("bad", node("bad", "x"));
        table.put("n", node("u", "9"));
        assertThat(table.records()).containsExactly(9);
    }

    private static Node node(String uid, String version) {
        return new NodeBuilder()
                .withNewMetadata()
                .withName("n")
                .withUid(uid)
                .withResourceVersion(version)
                .endMetadata()
                .build();
    }
}
