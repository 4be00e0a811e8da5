package dev.berth.agent.host;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.request.CheckpointSignal;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ProcTextTest {
    private static final String UID = "0a1b2c3d-1111-2222-3333-444455556666";
    private static final String CONTAINER = "0123456789abcdef".repeat(4);

    @ParameterizedTest
    @ValueSource(
            strings = {
                "0::/kubepods/pod{uid}/{id}",
                "0::/kubepods/burstable/pod{uid}/{id}\n",
                "0::/kubepods.slice/kubepods-pod{u_id}.slice/crio-{id}.scope/container",
                "0::/kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-pod{u_id}.slice/cri-containerd-{id}.scope",
                "0::/system.slice/containerd.service/kubepods-burstable-pod{u_id}.slice:cri-containerd:{id}",
                "12:rdma:/\n4:cpu,cpuacct:/kubepods/besteffort/pod{uid}/{id}\n0::/system.slice/containerd.service",
                "1:name=systemd:/kubepods.slice/kubepods-pod{u_id}.slice/docker-{id}.scope",
                "0::/../../pod{uid}/{id}",
                "0::/../../../besteffort/pod{uid}/{id}",
                "0::/../../kubepods-burstable-pod{u_id}.slice/cri-containerd-{id}.scope",
                "0::/kubepods/pod{uid}/{id}/kubepods/podffffffff-ffff-ffff-ffff-ffffffffffff",
                "0::/kubepods/pod{uid}/{id} (deleted)"
            })
    void findsThePodAndTheContainer(String text) {
        assertThat(PodCgroup.parse(fill(text))).contains(new PodCgroup(UID, Optional.of(CONTAINER)));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "nonsense",
                "0::/",
                "0::/kubepods/burstable",
                "0::/system.slice/docker-{id}.scope",
                "0::/user.slice/pod{uid}/{id}",
                "0::/../../user.slice/pod{uid}"
            })
    void findsNoPodElsewhere(String text) {
        assertThat(PodCgroup.parse(fill(text))).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"S, 1, false", "Z, 1, true", "Z, 3, false"})
    void readsAStatLineWhateverTheName(String state, int threads, boolean exited) {
        String line = "42 (a) Z (b) %s 1 42 42 0 -1 4194304 100 0 0 0 5 6 0 0 20 0 %s 0 987654 1000 10\n"
                .formatted(state, threads);

        assertThat(ProcessStat.parse(line)).contains(new ProcessStat("a) Z (b", 987_654, exited));
        assertThat(ProcessStat.parse(line.substring(0, 30))).isEmpty();
    }

    @Test
    void readsWhichSignalsAreCaughtNotWhichAreIgnored() {
        CaughtSignals caught = CaughtSignals.parse("Name:\tx\nSigIgn:\t0000000000004000\nSigCgt:\t8000000000000200\n");

        assertThat(Stream.of(CheckpointSignal.values()).filter(caught::contains))
                .containsExactly(CheckpointSignal.SIGUSR1);
    }

    private static String fill(String text) {
        return text.replace("{uid}", UID)
                .replace("{u_id}", UID.replace('-', '_'))
                .replace("{id}", CONTAINER);
    }
}
