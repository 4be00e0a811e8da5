package dev.berth.operator.cache;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.GpuQueue;
import dev.berth.operator.placement.share.QueueNode;
import dev.berth.operator.placement.share.Shares;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class QueueTreeTest {
    private static final List<NamespaceRecord> NAMESPACES =
            List.of(new NamespaceRecord("dev", Map.of("team", "vision"), Map.of()));

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {parent: b}                    | {parent: a}                                           | ParentCycle
            {}                             | {parent: b}                                           | ParentCycle
            {}                             | {parent: c}                                           | ParentMissing
            {namespaces: [x]}              | {parent: a}                                           | ParentHasNamespaces
            {namespaces: [x]}              | {namespaces: [y, x]}                                  | NamespaceConflict
            {namespaces: [dev]}            | {namespaceSelector: {matchLabels: {team: vision}}}    | NamespaceConflict
            {}                             | {namespaces: ['x, y']}                                | InvalidSpec
            {}                             | {guarantee: 4, limit: 2}                              | InvalidSpec
            {}                             | {models: {'A100,H100': {limit: 1}}}                   | InvalidSpec
            {}                             | {minRuntime: 5}                                       | InvalidSpec
            """)
    void aWrongQueueHasItsCauseAndStaysInForceAtTheTop(String older, String newer, QueueTree.Reason reason) {
        QueueTree tree = tree(older, newer);

        assertThat(tree.problemOf("b").map(QueueTree.Problem::reason)).contains(reason);
        assertThat(new Shares(tree.configs()).root().children())
                .extracting(QueueNode::name)
                .contains("a", "b");
    }

    @Test
    void aNamespaceThatTwoQueuesClaimStaysInTheOlder() {
        assertThat(tree("{namespaces: [dev]}", "{namespaceSelector: {}}").queueOf("dev"))
                .contains("a");
    }

    @Test
    void theIdleTimeoutIsInherited() {
        QueueTree tree = tree("{idleTimeout: 1h}", "{parent: a, namespaceSelector: {matchLabels: {team: vision}}}");

        assertThat(tree.idleTimeoutOf("dev")).contains(Duration.ofHours(1));
        assertThat(tree.idleTimeoutOf("elsewhere")).isEmpty();
    }

    private static QueueTree tree(String a, String b) {
        return QueueTree.of(List.of(queue("a", a), queue("b", b)), NAMESPACES);
    }

    private static QueueRecord queue(String name, String spec) {
        return QueueRecord.read(new KubernetesSerialization()
                .unmarshal("---\n{metadata: {name: %s}, spec: %s}".formatted(name, spec), GpuQueue.class));
    }
}
