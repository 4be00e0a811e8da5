package dev.berth.sandbox.bench;

import dev.berth.api.MlPhase;
import dev.berth.replay.LogReplay;
import dev.berth.replay.ModelLimits;
import dev.berth.replay.csv.CsvException;
import dev.berth.request.Text;
import dev.berth.sandbox.SandboxException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "edges",
        description = "Play a log of a known load to the phase detector, and time it against the load's edges.")
final class EdgesCommand implements Callable<Integer> {
    /** {@code afterEdgeS} is the time since the load last changed, and null before it has begun. */
    record Change(MlPhase phase, @Nullable Double afterEdgeS) {}

    record Result(int edges, List<Change> changes) {}

    @Option(names = "--log", required = true, paramLabel = "FILE", description = "Of nvidia-smi, for one GPU.")
    Path log = Path.of("");

    @Option(names = "--edges", required = true, paramLabel = "FILE", description = "Unix microseconds, one a line.")
    Path edgesFile = Path.of("");

    @Option(names = "--model", required = true, description = "As for berth-agent replay.")
    String model = "";

    @Option(names = "--utc-offset", paramLabel = "HOURS", description = "Of the log's timestamps (default 0).")
    int offsetHours;

    @Mixin
    ResultOption output;

    @Override
    public Integer call() throws IOException {
        TreeSet<Duration> edges = Files.readAllLines(edgesFile).stream()
                .map(String::strip)
                .filter(line -> line.matches("\\d{16}"))
                .map(line ->
                        Duration.of(Long.parseLong(line), ChronoUnit.MICROS).plusHours(offsetHours))
                .collect(Collectors.toCollection(TreeSet::new));
        ModelLimits gpu = ModelLimits.named(model)
                .orElseThrow(() -> new SandboxException("--model " + Text.quote(model) + " is not known"));
        List<Change> changes = new ArrayList<>();
        try (InputStream bytes = Files.newInputStream(log)) {
            new LogReplay(Optional.of(gpu), Optional.empty(), OptionalInt.empty())
                    .play(bytes, new LogReplay.Listener() {
                        @Override
                        public void note(String line) {
                            System.err.println(log + ": " + line);
                        }

                        @Override
                        public void changed(int gpu, Duration at, MlPhase phase) {
                            Duration edge = edges.floor(at);
                            changes.add(new Change(
                                    phase, edge == null ? null : at.minus(edge).toMillis() / 1000.0));
                        }
                    });
        } catch (CsvException e) {
            throw new SandboxException(log + ": " + e.getMessage(), e);
        }
        output.print(new Result(edges.size(), changes));
        return 0;
    }
}
