package dev.berth.cli.top;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.cli.Samples;
import dev.berth.cli.model.GpuNodeView;
import dev.berth.cli.model.WorkloadView;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class TopReportTest {
    private static final WorkloadView RENDER =
            Samples.workload("render", "Running", 1, "'node': 'n', 'gpus': ['GPU-a'], 'vramUsedMiB': 4096");
    private static final WorkloadView WAITER = Samples.workload("next", "Queued", 0, "");

    @Test
    void eachGpuHasABarItsPodsAndItsUnmanagedProcesses() {
        GpuNodeView node = Samples.node(
                "",
                "'available': false, 'reason': 'unmanaged(pid=7)', 'usedMiB': 100, 'otherMiB': 100, 'otherProcesses': [{'pid': 7, 'name': 'x\\u001b', 'usedMiB': 100}]");
        assertThat(Samples.plain(
                        TopView.lines(TopReport.ofCluster(List.of(node), List.of(RENDER, WAITER), Optional.empty()))))
                .isEqualTo("""
                GPU / POD         VRAM (#used =granted)    USED    GRANTED   USABLE   PHASE   POWER
                n/0 T4            [#####========.......]   4Gi     10Gi      16Gi     -       -
                  ns/render       Running, priority 1      4Gi     10Gi               -
                n/1 A100          [#...................]   0.1Gi   0Gi       40Gi     -       -
                  unavailable: unmanaged(pid=7)
                  pid 7 x\\u001b   unmanaged                0.1Gi
                1 waiting; see kubectl berth queue.
                """);
    }

    @Test
    void aNamespaceHidesOtherPodsButNotTheirMemory() {
        TopReport.Gpu gpu = TopReport.ofCluster(List.of(Samples.node("", "")), List.of(RENDER), Optional.of("other"))
                .gpus()
                .getFirst();
        assertThat(gpu.pods()).isEmpty();
        assertThat(gpu.card().grantedMiB()).isEqualTo(10240);
    }

    @Test
    void oneNamespaceAloneStillShowsItsPodsByGpu() {
        assertThat(Samples.plain(TopView.lines(TopReport.ofNamespace("ns", List.of(RENDER, WAITER), List.of()))))
                .contains(
                        "n GPU-a\n  ns/render   Running, priority 1   4Gi    10Gi",
                        "1 waiting",
                        "only the namespace ns");
    }

    @Test
    void theIdlePodsAreListedOnceEachAndTheLongestIdleFirst() {
        String on = "'node': 'n', 'vramUsedMiB': 2048, ";
        List<WorkloadView> workloads = List.of(
                RENDER,
                Samples.workload("a", "Running", 0, on + "'gpus': ['GPU-a'], 'idleSince': '2026-01-01T02:50:00Z'"),
                Samples.workload(
                        "b", "Running", 0, on + "'gpus': ['GPU-a', 'GPU-b'], 'idleSince': '2026-01-01T00:00:00Z'"),
                Samples.workload("c", "Frozen", 0, on + "'gpus': ['GPU-b'], 'idleSince': '2026-01-01T00:00:00Z'"));

        assertThat(Samples.plain(IdleReport.of(TopReport.ofNamespace("ns", workloads, List.of()))
                        .lines(Instant.parse("2026-01-01T03:00:00Z"))))
                .isEqualTo("""
                        NAMESPACE   POD   NODE   GPUS   GRANTED   USED   IDLE FOR
                        ns          b     n      2      10Gi      2Gi    3h
                        ns          a     n      1      10Gi      2Gi    10m
                        """);
    }

    @Test
    void onlyAFullGpuLooksFull() {
        assertThat(MemoryBar.of(999, 0, 1000)).hasToString("[###################.]");
        assertThat(MemoryBar.of(2000, 3000, 1000)).hasToString("[####################]");
        assertThat(MemoryBar.of(5, 5, 0)).hasToString("[....................]");
    }
}
