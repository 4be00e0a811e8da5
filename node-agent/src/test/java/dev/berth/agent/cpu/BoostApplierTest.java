package dev.berth.agent.cpu;

import static dev.berth.api.MlPhase.DataLoading;
import static dev.berth.api.MlPhase.Idle;
import static dev.berth.api.PowerPolicySpec.CpuScheduler.Default;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.cpu.KernelScheduler.NotAttached;
import dev.berth.agent.cpu.SchedulerState.Reason;
import dev.berth.agent.cpu.bpf.SchedExtLoader;
import dev.berth.agent.host.HostSettings;
import dev.berth.agent.host.Journal;
import dev.berth.api.MlPhase;
import dev.berth.api.PowerPolicySpec.CpuScheduler;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.BitSet;
import java.util.List;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BoostApplierTest {
    private static final String UID = "0f0e0d0c-0b0a-4908-8706-050403020100";

    @TempDir
    Path root;

    private final FakeKernel kernel = new FakeKernel();
    private Path weight;
    private BoostApplier scheduling;

    @BeforeEach
    void layNode() throws IOException {
        weight = put("fs/cgroup/kubepods/burstable/pod" + UID + "/cpu.weight", "39");
        put("fs/cgroup/cgroup.controllers", "cpu");
        scheduling = agent(kernel);
    }

    @Test
    void theDefaultTouchesNothing() {
        pass(Default, DataLoading);
        assertThat(weight).hasContent("39");
        assertThat(root.resolve("state")).doesNotExist();
        assertThat(kernel.tries).isZero();
    }

    @Test
    void aWeightFollowsThePhaseThePolicyAndTheAgent() {
        List<Runnable> endings =
                List.of(() -> pass(CpuScheduler.Weights, Idle), () -> pass(Default, DataLoading), scheduling::close);
        for (Runnable ending : endings) {
            pass(CpuScheduler.Weights, DataLoading);
            pass(CpuScheduler.Weights, DataLoading);
            assertThat(weight).hasContent("1950");
            ending.run();
            assertThat(weight).hasContent("39");
        }
        pass(CpuScheduler.Weights, DataLoading);
        assertThat(weight).hasContent("39");
    }

    @Test
    void afterACrashTheWeightFoundIsStillTheBase() throws IOException {
        pass(CpuScheduler.Weights, DataLoading);
        scheduling = agent(kernel);
        pass(CpuScheduler.Weights, DataLoading);
        assertThat(weight).hasContent("1950");
        agent(kernel).apply(Default, List.of(), Duration.ZERO);
        assertThat(weight).hasContent("39");
        assertThat(journal().entries()).isEmpty();
    }

    @Test
    void theKubeletsNewWeightReplacesTheOneFound() throws IOException {
        pass(CpuScheduler.Weights, DataLoading);
        Files.writeString(weight, "79\n");
        pass(CpuScheduler.Weights, DataLoading);
        assertThat(weight).hasContent("3950");
        pass(Default, DataLoading);
        assertThat(weight).hasContent("79");
    }

    @Test
    void aPodThatEndsWhileBoostedIsForgotten() throws IOException {
        pass(CpuScheduler.Weights, DataLoading);
        Files.delete(weight);
        Files.delete(weight.getParent());
        pass(CpuScheduler.Weights, DataLoading);
        assertThat(scheduling.state()).isEqualTo(SchedulerState.WEIGHTS);
        assertThat(journal().entries()).isEmpty();
    }

    @Test
    void nothingIsRaisedThatCannotBeJournalled() throws IOException {
        Files.writeString(root.resolve("state"), "not a folder");
        pass(CpuScheduler.Weights, DataLoading);
        assertThat(weight).hasContent("39");
        assertThat(scheduling.state().reason()).isEqualTo(Reason.WeightsFailed);
    }

    @Test
    void theSchedulerKnowsAPodByItsCgroupsInodeUntilItEnds() throws IOException {
        pass(CpuScheduler.SchedExt, DataLoading);
        assertThat(kernel.boosts).containsOnlyKeys((Long) Files.getAttribute(weight.getParent(), "unix:ino"));
        assertThat(weight).hasContent("39");
        scheduling.apply(CpuScheduler.SchedExt, List.of(), Duration.ZERO);
        assertThat(kernel.boosts).isEmpty();
        scheduling.close();
        assertThat(kernel.attached).isFalse();
    }

    @Test
    void anEjectedSchedulerStaysOutUntilThePolicyAsksAnew() {
        pass(CpuScheduler.SchedExt, DataLoading);
        kernel.ejection = "runnable task stall";
        IntStream.range(0, 3).forEach(_ -> pass(CpuScheduler.SchedExt, DataLoading));
        assertThat(scheduling.state().message()).contains("runnable task stall");
        assertThat(kernel.tries).isOne();
        assertThat(weight).hasContent("1950");
        pass(CpuScheduler.Weights, DataLoading);
        pass(CpuScheduler.SchedExt, DataLoading);
        assertThat(scheduling.state()).isEqualTo(SchedulerState.SCHED_EXT);
        assertThat(weight).hasContent("39");
    }

    @ParameterizedTest
    @CsvSource({"NoSchedExt, false", "NoLibbpf, false", "LoadFailed, false", "AnotherScheduler, true"})
    void itFallsBackAndWaitsOnlyForAnotherSchedulerToLeave(Reason reason, boolean attachesLater) {
        kernel.refusal = new NotAttached(reason, "No");
        pass(CpuScheduler.SchedExt, DataLoading);
        assertThat(scheduling.state())
                .isEqualTo(new SchedulerState(CpuScheduler.Weights, reason, "No. Weights is used instead."));
        assertThat(weight).hasContent("1950");
        kernel.refusal = null;
        pass(CpuScheduler.SchedExt, DataLoading);
        assertThat(kernel.attached).isEqualTo(attachesLater);
    }

    @Test
    void filesThatOnlyLookLikeSchedExtAreNotTheKernels() throws IOException {
        // The state says that it is taken, so that not even a broken guard would load anything here.
        put("kernel/sched_ext/state", "enabled");
        scheduling = agent(new SchedExtLoader(root));
        pass(CpuScheduler.SchedExt, DataLoading);
        assertThat(scheduling.state().reason()).isEqualTo(Reason.NoSchedExt);
    }

    @Test
    void cpusAreNearOnlyWhereThatNarrowsThem() throws IOException {
        put("devices/system/cpu/online", "0-7");
        put("devices/system/node/node0/cpulist", "0-1,4-5");
        put("devices/system/node/node1/cpulist", "2-3,6-7");
        put("bus/pci/devices/a/numa_node", "0");
        put("bus/pci/devices/b/numa_node", "1");
        put("bus/pci/devices/c/numa_node", "-1");
        NumaLayout layout = new NumaLayout(root);
        assertThat(layout.cpusNear(List.of("b")).stream()).containsExactly(2, 3, 6, 7);
        assertThat(layout.cpusNear(List.of("a", "b")).stream()).isEmpty();
        assertThat(layout.cpusNear(List.of("a", "c")).stream()).isEmpty();
        assertThat(layout.cpusNear(List.of("missing")).stream()).isEmpty();
    }

    private void pass(CpuScheduler asked, MlPhase phase) {
        scheduling.apply(
                asked,
                List.of(new BoostCandidate(UID, 0, phase, OptionalDouble.of(1), Set.of(), new BitSet())),
                Duration.ZERO);
    }

    private BoostApplier agent(KernelScheduler.Loader loader) {
        return new BoostApplier(new HostSettings(root, journal()), loader);
    }

    private Journal journal() {
        return new Journal(root.resolve("state"), "boot");
    }

    private Path put(String path, String text) throws IOException {
        Files.createDirectories(root.resolve(path).getParent());
        return Files.writeString(root.resolve(path), text + "\n");
    }
}
