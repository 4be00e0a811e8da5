package dev.berth.cli;

import static java.util.Objects.requireNonNullElse;

import dev.berth.cli.adopt.AdoptCommand;
import dev.berth.cli.complete.ClusterNames;
import dev.berth.cli.complete.Completion;
import dev.berth.cli.dashboard.DashboardCommand;
import dev.berth.cli.doctor.DoctorCommand;
import dev.berth.cli.energy.EnergyCommand;
import dev.berth.cli.gpu.GpuCommand;
import dev.berth.cli.model.CliException;
import dev.berth.cli.queue.QueueCommand;
import dev.berth.cli.queue.WhyCommand;
import dev.berth.cli.shell.ClusterOptions;
import dev.berth.cli.shell.Subcommand;
import dev.berth.cli.text.Colour;
import dev.berth.cli.text.Line;
import dev.berth.cli.top.TopCommand;
import dev.berth.cli.usage.TrialCommand;
import dev.berth.cli.usage.UsageCommand;
import dev.berth.cli.usage.WasteCommand;
import dev.berth.cli.workload.CheckpointCommand;
import dev.berth.cli.workload.RunCommand;
import dev.berth.cli.workload.SuspendCommand;
import dev.berth.request.Durations;
import dev.berth.request.InvalidValueException;
import dev.berth.request.Text;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.Spec;
import picocli.CommandLine.TypeConversionException;
import picocli.CommandLine.UnmatchedArgumentException;

@Command(
        name = "kubectl berth",
        description = "See and control how Berth shares the cluster's GPUs.",
        subcommands = {
            TopCommand.class,
            DashboardCommand.class,
            QueueCommand.class,
            WhyCommand.class,
            RunCommand.class,
            SuspendCommand.Suspend.class,
            SuspendCommand.Resume.class,
            CheckpointCommand.class,
            GpuCommand.class,
            AdoptCommand.class,
            UsageCommand.class,
            WasteCommand.class,
            TrialCommand.class,
            EnergyCommand.class,
            DoctorCommand.class
        },
        mixinStandardHelpOptions = true,
        versionProvider = CliMain.Version.class,
        sortOptions = false,
        abbreviateSynopsis = true,
        usageHelpWidth = 100,
        scope = ScopeType.INHERIT)
public final class CliMain extends ClusterOptions implements Runnable {
    @Spec
    private CommandSpec spec;

    private CliMain() {}

    public static void main(String[] args) {
        CommandLine line = commandLine()
                .setOut(writer(FileDescriptor.out))
                .setErr(writer(FileDescriptor.err))
                .setColorScheme(Help.defaultColorScheme(
                        Colour.wanted(Subcommand.onTerminal(), System.getenv()) ? Help.Ansi.ON : Help.Ansi.OFF));
        if (args.length > 0 && args[0].equals("__complete")) {
            Completion.complete(line.getCommandSpec(), List.of(args).subList(1, args.length), new ClusterNames())
                    .forEach(line.getOut()::println);
            // kubectl's directive: offer no file names.
            line.getOut().println(":4");
            System.exit(0);
        }
        System.exit(line.execute(args));
    }

    public static CommandLine commandLine() {
        return new CommandLine(new CliMain())
                // An argument of the user's job may begin with an @.
                .setExpandAtFiles(false)
                .setOverwrittenOptionsAllowed(true)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .registerConverter(Duration.class, CliMain::duration)
                .setParameterExceptionHandler((e, _) -> misuse(e))
                .setExecutionExceptionHandler((e, line, _) ->
                        fail(line, e instanceof CliException known ? known.getMessage() : e.toString(), 1));
    }

    @Override
    public void run() {
        spec.commandLine().usage(spec.commandLine().getOut());
    }

    private static int misuse(ParameterException e) {
        List<String> meant = e instanceof UnmatchedArgumentException unmatched ? unmatched.getSuggestions() : List.of();
        return fail(
                e.getCommandLine(),
                e.getMessage() + "; "
                        + (meant.isEmpty()
                                ? "see " + e.getCommandLine().getCommandSpec().qualifiedName() + " --help"
                                : "did you mean " + meant.getFirst() + "?"),
                2);
    }

    private static int fail(CommandLine line, String message, int status) {
        line.getErr().println(Line.of("error: " + message));
        return status;
    }

    private static Duration duration(String text) {
        try {
            return Durations.parse(text);
        } catch (InvalidValueException e) {
            throw new TypeConversionException(Text.quote(text) + " " + e.getMessage());
        }
    }

    /** This avoids System.out, which would hide that a pipe has closed. */
    private static PrintWriter writer(FileDescriptor stream) {
        return new PrintWriter(new FileOutputStream(stream), true, StandardCharsets.UTF_8);
    }

    static final class Version implements CommandLine.IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {
                "kubectl-berth "
                        + requireNonNullElse(CliMain.class.getPackage().getImplementationVersion(), "(not packaged)")
            };
        }
    }
}
