package dev.berth.operator.cache;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.kube.Reflector;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import org.junit.jupiter.api.Test;

class ObjectCacheTest {
    private final ObjectCache<Node, Integer> cache = new ObjectCache<>(
            Node.class, node -> Integer.valueOf(node.getMetadata().getResourceVersion()));
    private final Reflector.Store<Node> watch = cache.storeOn(Runnable::run);

    @Test
    void theWatchCannotUndoAnAssumedWrite() {
        watch.put("n", node("n", "u", "8"));
        cache.assume(node("n", "u", "10"));
        watch.put("n", node("n", "u", "9"));
        assertThat(cache.named("n")).contains(10);

        watch.put("n", node("n", "u", "11"));
        cache.assume(node("n", "u", "10"));
        assertThat(cache.named("n")).contains(11);
    }

    @Test
    void aLateAnswerDoesNotBringBackADeletedObject() {
        watch.put("n", node("n", "u", "8"));
        watch.remove("n");
        cache.assume(node("n", "u", "9"));

        assertThat(cache.records()).isEmpty();
    }

    @Test
    void anObjectMadeAgainReplacesTheOldOne() {
        watch.put("n", node("n", "old", "8"));
        watch.put("n", node("n", "new", "9"));

        assertThat(cache.withUid("old")).isEmpty();
        assertThat(cache.withUid("new")).contains(9);
    }

    @Test
    void anUnreadableObjectHoldsUpNoOther() {
        watch.put("bad", node("bad", "bad", "x"));
        watch.put("n", node("n", "u", "9"));

        assertThat(cache.records()).containsExactly(9);
    }

    private static Node node(String name, String uid, String version) {
        return new NodeBuilder()
                .withNewMetadata()
                .withName(name)
                .withUid(uid)
                .withResourceVersion(version)
                .endMetadata()
                .build();
    }
}
