package dev.berth.agent.guest;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.cpu.SchedulerState.Reason;
import dev.berth.agent.guest.Guest.Pod;
import dev.berth.api.MlPhase;
import dev.berth.api.PowerPolicySpec.CpuScheduler;
import java.nio.file.Path;
import java.util.List;

/** The ways in which the scheduler comes and goes. */
record LifeChecks(Guest guest) {
    void run(Checks checks) {
        checks.check("it detaches when the policy changes", this::policy);
        checks.check("once thrown out it gives the kernel's reason, and stays out", this::ejection);
        checks.check("it yields to another scheduler; kill -9 detaches that one, and the workloads live", this::killed);
    }

    private void policy() {
        Pod pod = guest.pod(100);
        guest.schedule(pod.in(MlPhase.DataLoading));
        assertThat(weight(pod)).isEqualTo("100");
        guest.pass(CpuScheduler.Weights, pod.in(MlPhase.DataLoading));
        assertThat(Guest.kernelState()).isEqualTo("disabled");
        assertThat(weight(pod)).isEqualTo("5000");
        guest.pass(CpuScheduler.Default, pod.in(MlPhase.DataLoading));
        assertThat(weight(pod)).isEqualTo("100");
    }

    private void ejection() {
        Pod pod = guest.pod(100);
        guest.schedule();
        Guest.write(Path.of("/proc/sysrq-trigger"), "S");
        Guest.await("the ejection", () -> Guest.kernelState().equals("disabled"));
        for (int pass = 0; pass < 3; pass++) {
            guest.pass(CpuScheduler.SchedExt, pod.in(MlPhase.DataLoading));
            assertThat(Guest.kernelState()).isEqualTo("disabled");
        }
        Guest.say("    %s", guest.scheduling.state().message());
        assertThat(guest.scheduling.state().reason()).isEqualTo(Reason.Ejected);
        assertThat(guest.scheduling.state().message()).contains("sysrq");
        assertThat(weight(pod)).isEqualTo("5000");
        guest.pass(CpuScheduler.Default);
    }

    private void killed() {
        Pod limited = guest.pod(100);
        Guest.write(limited.folder().resolve("cpu.max"), "20000 100000");
        List<Load> loads = List.of(guest.start(limited, "spin"), guest.start(guest.pod(100), "nap"));
        Process agent = LoneAgent.start();
        try {
            Guest.await(
                    "the other agent's scheduler",
                    () -> !agent.isAlive() || Guest.kernelState().equals("enabled"));
            guest.pass(CpuScheduler.SchedExt);
            assertThat(guest.scheduling.state().reason()).isEqualTo(Reason.AnotherScheduler);
        } finally {
            agent.destroyForcibly();
        }
        Guest.await("the kernel's own scheduler", () -> Guest.kernelState().equals("disabled"));
        for (Load load : loads) {
            long work = load.work();
            Guest.await("a workload to go on", () -> load.work() > work);
        }
        guest.schedule();
    }

    private static String weight(Pod pod) {
        return Guest.read(pod.folder().resolve("cpu.weight"));
    }
}
