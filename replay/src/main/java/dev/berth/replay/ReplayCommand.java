package dev.berth.replay;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.berth.agent.app.AgentMain;
import dev.berth.replay.csv.CsvException;
import dev.berth.request.Durations;
import dev.berth.request.InvalidValueException;
import dev.berth.request.Text;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
        name = "berth-agent replay",
        mixinStandardHelpOptions = true,
        versionProvider = AgentMain.Version.class,
        description =
                "Shows the phases and the energy in a log of 'nvidia-smi --query-gpu=... --format=csv'. Needs no GPU and no cluster.")
public final class ReplayCommand implements Callable<Integer> {
    enum Format {
        text,
        json
    }

    @Spec
    private CommandSpec command;

    @Parameters(paramLabel = "LOG.csv", description = "The log, with its header.")
    private Path log = Path.of("");

    @Option(
            names = "--model",
            paramLabel = "MODEL",
            description = "The GPU, such as h100, or its figures, such as 300W,1740MHz. Default: from the log.")
    private @Nullable String model;

    @Option(
            names = "--interval",
            paramLabel = "TIME",
            description = "The time between a GPU's rows, such as 500ms. Default: the timestamps, else 1s.")
    private @Nullable String interval;

    @Option(
            names = "--gpus",
            paramLabel = "N",
            description = "The GPUs in a log with no index, uuid or pci.bus_id. Default: by the timestamps.")
    private @Nullable Integer gpus;

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FORMAT",
            description = "text or json. Default: ${DEFAULT-VALUE}.")
    private Format format = Format.text;

    public static void main(String[] args) {
        System.exit(new CommandLine(new ReplayCommand())
                .setCaseInsensitiveEnumValuesAllowed(true)
                .execute(args));
    }

    @Override
    public Integer call() throws JsonProcessingException {
        LogReplay replay = new LogReplay(model(), interval(), gpus());
        List<LogReplay.Gpu> found;
        try (InputStream bytes = Files.newInputStream(log)) {
            found = replay.play(bytes, this::say);
        } catch (NoSuchFileException e) {
            say("there is no such file");
            return 1;
        } catch (IOException e) {
            say("it cannot be read: " + e);
            return 1;
        } catch (CsvException e) {
            say(String.valueOf(e.getMessage()));
            return 1;
        }
        PrintWriter out = command.commandLine().getOut();
        switch (format) {
            case text -> found.forEach(gpu -> print(gpu, out));
            case json ->
                out.println(
                        new ObjectMapper().writerWithDefaultPrettyPrinter().writeValueAsString(Map.of("gpus", found)));
        }
        out.flush();
        return 0;
    }

    private static void print(LogReplay.Gpu gpu, PrintWriter out) {
        double total =
                gpu.seconds().values().stream().mapToDouble(Double::doubleValue).sum();
        Double joules = gpu.energyJoules();
        out.printf(
                Locale.ROOT,
                "GPU %d: %.1f s, %s%n",
                gpu.index(),
                total,
                joules == null
                        ? "no power in the log"
                        : String.format(Locale.ROOT, "%.0f J (%.4f kWh)", joules, joules / 3.6e6));
        gpu.seconds().forEach((phase, seconds) -> {
            if (seconds > 0) {
                out.printf(Locale.ROOT, "  %-15s %10.1f s %5.1f%%%n", phase, seconds, 100 * seconds / total);
            }
        });
    }

    private void say(String message) {
        command.commandLine().getErr().println("berth-agent: " + log + ": " + message);
    }

    private Optional<ModelLimits> model() {
        Optional<ModelLimits> limits = Optional.ofNullable(model).flatMap(ModelLimits::named);
        if (model != null && limits.isEmpty()) {
            say("the limits of --model " + Text.quote(model) + " are not built in, so only the log is used");
        }
        return limits;
    }

    private Optional<Duration> interval() {
        try {
            Optional<Duration> parsed = Optional.ofNullable(interval).map(Durations::parse);
            if (parsed.filter(time -> !time.isPositive() || time.toHours() > 0).isPresent()) {
                throw refusal("--interval must be more than zero and less than 1h");
            }
            return parsed;
        } catch (InvalidValueException e) {
            throw refusal("--interval " + e.getMessage());
        }
    }

    private OptionalInt gpus() {
        if (gpus != null && gpus < 1) {
            throw refusal("--gpus must be at least 1");
        }
        return gpus == null ? OptionalInt.empty() : OptionalInt.of(gpus);
    }

    private ParameterException refusal(String message) {
        return new ParameterException(command.commandLine(), message);
    }
}
