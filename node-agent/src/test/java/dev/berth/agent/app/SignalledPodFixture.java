package dev.berth.agent.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.CheckpointReport;
import dev.berth.api.Grant;
import dev.berth.request.CheckpointSignal;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A GpuWorkload's pod that names SIGUSR1. Its processes and their signals are real; their cgroups and GPUs are made up. */
abstract class SignalledPodFixture {
    private final List<ShellJob> jobs = new ArrayList<>();
    AgentRig rig;
    Grant pod;

    @BeforeEach
    void setUp(@TempDir Path root) {
        rig = new AgentRig(root);
        pod = rig.admit(AgentRig.owned(AgentRig.grant("trainer", 1000, AgentRig.A, AgentRig.B), "workload"));
        rig.cluster.nameSignal(pod, CheckpointSignal.SIGUSR1);
        rig.pass();
    }

    @AfterEach
    void endJobs() {
        jobs.forEach(ShellJob::close);
    }

    ShellJob start(Grant grant, String... gpus) throws IOException {
        ShellJob job = new ShellJob();
        jobs.add(job);
        rig.adopt(grant, job.pid());
        Stream.of(gpus).forEach(gpu -> rig.driver.hold(gpu, job.pid(), 100));
        return job;
    }

    /** A process with a handler, which the stored status lists. */
    ShellJob startListed() throws IOException {
        ShellJob job = start(pod, AgentRig.A).trap("USR1");
        rig.passes(2);
        return job;
    }

    /** Asks for a checkpoint, and makes the pass that sends its signal. */
    void signal(String id) {
        rig.passes(2);
        rig.cluster.requestCheckpoint(pod, id);
        rig.pass();
        assertThat(report().id()).isEqualTo(id);
        assertThat(state()).isEqualTo(CheckpointReport.State.Signalled);
    }

    void acknowledge() throws IOException {
        rig.touch(pod, "checkpoint");
        rig.pass();
        assertThat(state()).isEqualTo(CheckpointReport.State.Acknowledged);
    }

    void exit(ShellJob job) {
        job.close();
        rig.driver.free(job.pid());
    }

    CheckpointReport report() {
        return rig.answer(pod.id()).checkpoint();
    }

    CheckpointReport.State state() {
        return report().state();
    }

    CheckpointReport.Result result() {
        return report().result();
    }
}
