package dev.berth.operator.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.GpuQueue;
import dev.berth.operator.cache.QueueRecord;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.util.List;
import org.junit.jupiter.api.Test;

class GpuQueueMetricsTest {
    private final PrometheusMeterRegistry registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    private final GpuQueueMetrics metrics = new GpuQueueMetrics(registry);

    @Test
    void theSeriesFollowTheQueuesAndEndWithThem() {
        metrics.report(List.of(queue("a", "limit: 9", "usedGpus: 1"), queue("b", "", "")));
        metrics.report(List.of(queue(
                "a",
                "parent: p, guarantee: 2",
                "usedGpus: 2.5, fairShareGpus: 3, waiting: 4, recentlyBorrowedGpus: 0.25")));

        assertThat(registry.scrape().lines().filter(line -> !line.startsWith("#")))
                .containsExactlyInAnyOrder(
                        "berth_gpuqueue_used_gpus{parent=\"p\",queue=\"a\"} 2.5",
                        "berth_gpuqueue_fair_share_gpus{parent=\"p\",queue=\"a\"} 3.0",
                        "berth_gpuqueue_guarantee_gpus{parent=\"p\",queue=\"a\"} 2.0",
                        "berth_gpuqueue_recently_borrowed_gpus{parent=\"p\",queue=\"a\"} 0.25",
                        "berth_gpuqueue_waiting_pods{parent=\"p\",queue=\"a\"} 4.0");
    }

    private static QueueRecord queue(String name, String spec, String status) {
        return QueueRecord.read(new KubernetesSerialization()
                .unmarshal(
                        "metadata: {name: %s}\nspec: {%s}\nstatus: {%s}".formatted(name, spec, status),
                        GpuQueue.class));
    }
}
