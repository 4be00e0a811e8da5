package dev.berth.agent.gpu.nvml;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Platform;
import dev.berth.agent.cap.CapCheck;
import dev.berth.agent.freeze.local.FreezeProgram;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Simulated T4s, two by default, behind the C library that {@code make native} builds. */
public final class SimulatedNode implements AutoCloseable {
    private static final Path SIM = Path.of("../sandbox/target/sim").toAbsolutePath();
    public static final Path LIBRARIES = SIM.resolve("lib");
    public static final String VARIABLE = "BERTH_SIM_NODE";

    private final String file;
    private final List<Process> jobs = new ArrayList<>();

    public SimulatedNode(Path folder) throws Exception {
        this(folder, 2);
    }

    public SimulatedNode(Path folder, int gpus) throws Exception {
        assertThat(LIBRARIES).as("run `make native` first").isDirectory();
        file = folder.resolve("gpus").toString();
        simctl("create", "node-0 t4 " + gpus);
    }

    public String uuid(int index) throws Exception {
        return new ObjectMapper()
                .readTree(start("smi", "").getInputStream())
                .path(index)
                .path("uuid")
                .asText();
    }

    /** Lays the cap's library and programs in the folder, so that the programs find this node. */
    public Path layCapPrograms(Path folder) throws IOException {
        Path built = Path.of("../cap/target").toAbsolutePath();
        Files.copy(
                built.resolve(CapCheck.LIBRARY), Files.createDirectories(folder).resolve(CapCheck.LIBRARY));
        for (String name : List.of(CapCheck.PROGRAM, FreezeProgram.NAME)) {
            Files.writeString(
                            folder.resolve(name),
                            "#!/bin/sh\nBERTH_SIM_NODE='%s' exec '%s' \"$@\"\n".formatted(file, built.resolve(name)))
                    .toFile()
                    .setExecutable(true);
        }
        return folder;
    }

    public String file() {
        return file;
    }

    /** Makes this the node that the library in this JVM opens next. */
    public void plugIn() {
        NativeLibrary.getInstance(Platform.C_LIBRARY_NAME)
                .getFunction("setenv")
                .invokeInt(new Object[] {VARIABLE, file, 1});
    }

    public void fault(String arguments) throws Exception {
        simctl("fault", arguments);
    }

    /** Returns whether the GPU was reset, which fails while it is in use. */
    public boolean tryReset(int index) throws Exception {
        return start("fault", "--gpu " + index + " reset").waitFor() == 0;
    }

    /** Returns the job's PID once it holds its memory on GPU 0. */
    public long run(String arguments) throws IOException {
        Process job = launch(arguments, Map.of());
        assertThat(job.inputReader().readLine()).isEqualTo("step 1");
        return job.pid();
    }

    /** Starts a job on GPU 0, and returns at once. */
    public Process launch(String arguments, Map<String, String> variables) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(
                command(List.of(SIM + "/bin/berth-sim", "--step-ms", "10", "--steps", "6000"), arguments));
        builder.environment().putAll(Map.of(VARIABLE, file, "NVIDIA_VISIBLE_DEVICES", "0"));
        builder.environment().putAll(variables);
        Process job = builder.start();
        jobs.add(job);
        return job;
    }

    @Override
    public void close() {
        jobs.forEach(job -> job.destroyForcibly().onExit().join());
    }

    private void simctl(String verb, String arguments) throws Exception {
        Process simctl = start(verb, arguments);
        String said = simctl.inputReader().readAllAsString();
        assertThat(simctl.waitFor()).as(said).isZero();
    }

    private Process start(String verb, String arguments) throws IOException {
        return new ProcessBuilder(command(List.of(SIM + "/bin/berth-simctl", verb, file), arguments))
                .redirectErrorStream(true)
                .start();
    }

    private static List<String> command(List<String> start, String arguments) {
        return Stream.concat(start.stream(), Stream.of(arguments.split(" ")).filter(word -> !word.isEmpty()))
                .toList();
    }
}
