package dev.berth.operator.client;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.kube.ApiException;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WorkQueueTest {
    private static final ObjectKey KEY = new ObjectKey("team", "pod");

    private final List<ObjectKey> started = new ArrayList<>();
    private final Map<ObjectKey, CompletableFuture<Void>> writes = new HashMap<>();
    private Instant now = Instant.EPOCH;
    private final WorkQueue queue = new WorkQueue("test", 2, () -> now, key -> {
        if (key.id().equals("broken")) {
            throw new IllegalStateException("a bad object");
        }
        started.add(key);
        writes.put(key, new CompletableFuture<>());
        return writes.get(key);
    });

    @Test
    void writesThatHangInOneNamespaceDelayNoOther() {
        IntStream.range(0, 50).forEach(i -> queue.add(new ObjectKey("stuck", "pod-" + i)));
        queue.add(KEY);
        queue.dispatch();

        assertThat(started).hasSize(3).contains(KEY);
        assertThat(queue.nextDue()).isEmpty();
    }

    @Test
    void anObjectThatMakesTheReconcilerThrowDelaysNoOther() {
        queue.add(new ObjectKey("team", "broken"));
        queue.add(KEY);
        queue.dispatch();

        assertThat(started).containsExactly(KEY);
    }

    @Test
    void aKeyHasOneWriteAtATimeAndMissesNoChange() {
        addAndDispatch();
        addAndDispatch();
        assertThat(started).hasSize(1);

        writes.get(KEY).complete(null);
        queue.dispatch();
        assertThat(started).hasSize(2);
    }

    @ParameterizedTest
    @CsvSource({"409,2", "500,1"})
    void newsEndsTheDelayAfterAConflictButNotAfterAnError(int code, int starts) {
        addAndDispatch();
        writes.get(KEY).completeExceptionally(error(code, "{}"));
        addAndDispatch();

        assertThat(started).hasSize(starts);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "429|{details: {causes: [{reason: DisruptionBudget}]}}|true",
                "403|{}|true",
                "429|{}|false",
                "500|{}|false",
                "0|{}|false"
            })
    void anOverloadedServerIsNoRefusalUntilItHasFailedForLong(int code, String status, boolean refusal) {
        addAndDispatch();
        assertThat(queue.lastingError(KEY, error(code, status)).isPresent()).isEqualTo(refusal);

        writes.get(KEY).completeExceptionally(error(code, status));
        now = now.plusSeconds(15);
        assertThat(queue.lastingError(KEY, error(code, status))).isPresent();
    }

    private void addAndDispatch() {
        queue.add(KEY);
        queue.dispatch();
    }

    private static ApiException error(int code, String status) {
        return new ApiException(code, new KubernetesSerialization().unmarshal("---\n" + status, JsonNode.class));
    }
}
