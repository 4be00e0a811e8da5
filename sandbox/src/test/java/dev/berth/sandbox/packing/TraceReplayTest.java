package dev.berth.sandbox.packing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TraceReplayTest {
    @TempDir
    Path folder;

    @Test
    void urgentWorkSharesOrPreemptsAndTheVictimGoesOn() throws IOException {
        Path nodes = Files.writeString(folder.resolve("nodes"), "cpu_milli,memory_mib,gpu,model\n8000,64,1,T4\n");
        Path pods = Files.writeString(folder.resolve("pods"), """
                cpu_milli,memory_mib,num_gpu,gpu_milli,qos,creation_time,scheduled_time,deletion_time
                1,1,1,500,BE,0,0,14400
                1,1,1,500,LS,0,0,3600
                1,1,1,1000,LS,7200,7200,10800
                1,1,2,1000,LS,0,0,60
                1,1,1,1000,LS,0,,60
                """);

        assertThat(TraceReplay.of(Trace.hosts(nodes), Trace.runs(pods)))
                .isEqualTo(new TraceReplay.Result(
                        new TraceReplay.Waits(2, 0, 0, 0), new TraceReplay.Waits(1, 60, 60, 100), 1, 5, 1));
    }
}
