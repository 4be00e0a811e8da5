package dev.berth.operator.webhook;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.GpuQueue;
import dev.berth.api.GpuWorkload;
import dev.berth.operator.cache.ClusterCache;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BorrowedGpusTest {
    private static final KubernetesSerialization JSON = new KubernetesSerialization();

    @ParameterizedTest
    @CsvSource({"3, Running, true", "2, Running, false", "3, Succeeded, false"})
    void runningWorkStaysPreemptibleWhileItsQueueBorrows(int usedGpus, String state, boolean refused) {
        ClusterCache cache = new ClusterCache();
        cache.put(JSON.unmarshal(
                "---\n{metadata: {name: q, uid: q, resourceVersion: '1'}, spec: {namespaces: [ns], guarantee: 2}, status: {usedGpus: %d}}"
                        .formatted(usedGpus),
                GpuQueue.class));

        assertThat(BorrowedGpus.problem(cache, "ns", workload(true, state), workload(false, state))
                        .isPresent())
                .isEqualTo(refused);
    }

    private static GpuWorkload workload(boolean preemptible, String state) {
        return JSON.unmarshal(
                "---\n{spec: {preemptible: %b, template: {spec: {}}}, status: {state: %s, node: a}}"
                        .formatted(preemptible, state),
                GpuWorkload.class);
    }
}
