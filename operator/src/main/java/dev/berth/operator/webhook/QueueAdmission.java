package dev.berth.operator.webhook;

import dev.berth.api.GpuQueue;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.QueueRecord;
import dev.berth.operator.cache.QueueTree;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Refuses a GpuQueue that would be wrong itself, or would make another one wrong. */
public final class QueueAdmission {
    private final KubernetesSerialization json;
    private final Supplier<List<GpuQueue>> stored;
    private final ClusterCache cache;

    /** {@code stored} asks the API server, because a parent is often created a moment before its child. */
    public QueueAdmission(KubernetesSerialization json, Supplier<List<GpuQueue>> stored, ClusterCache cache) {
        this.json = json;
        this.stored = stored;
        this.cache = cache;
    }

    WebhookRequest.Answer queue(WebhookRequest review) {
        QueueRecord written = QueueRecord.read(json.convertValue(review.object(), GpuQueue.class));
        List<QueueRecord> before = stored.get().stream().map(QueueRecord::read).toList();
        List<QueueRecord> after = Stream.concat(
                        before.stream().filter(each -> !each.name().equals(written.name())), Stream.of(written))
                .toList();
        QueueTree old = QueueTree.of(before, cache.namespaces().records());
        QueueTree next = QueueTree.of(after, cache.namespaces().records());
        return next.problemOf(written.name())
                .or(() -> before.stream()
                        .map(QueueRecord::name)
                        .filter(name -> old.problemOf(name).isEmpty())
                        .flatMap(name -> next.problemOf(name).stream())
                        .findFirst())
                .<WebhookRequest.Answer>map(problem -> new WebhookRequest.Deny(problem.message()))
                .orElse(WebhookRequest.Allow.AS_IS);
    }
}
