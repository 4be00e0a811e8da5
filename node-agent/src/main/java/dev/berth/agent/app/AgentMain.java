package dev.berth.agent.app;

import static java.util.Objects.requireNonNullElse;

import dev.berth.agent.app.inspect.InspectCommand;
import dev.berth.agent.app.inspect.SelftestCommand;
import dev.berth.kube.Logging;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ScopeType;

@Command(
        name = "berth-agent",
        description = "Berth's node agent.",
        subcommands = {RunAgentCommand.class, InspectCommand.class, SelftestCommand.class},
        footer = "%nTo find the phases and the energy in a log of nvidia-smi, run: berth-agent replay --help",
        mixinStandardHelpOptions = true,
        versionProvider = AgentMain.Version.class,
        scope = ScopeType.INHERIT)
public final class AgentMain implements Runnable {
    @CommandLine.Spec
    private CommandLine.Model.CommandSpec command;

    @CommandLine.Option(
            names = "--dump-config",
            description = "Print the settings that 'run' would have here, and the node's policy.")
    private boolean dumpConfig;

    private AgentMain() {}

    @Override
    public void run() {
        if (!dumpConfig) {
            throw new CommandLine.ParameterException(command.commandLine(), "Missing required subcommand");
        }
        System.out.print(ConfigDump.of(AgentOptions.fromEnvironment()));
    }

    public static void main(String[] args) {
        Logging.fromEnvironment().apply();
        System.exit(new CommandLine(new AgentMain())
                .setCaseInsensitiveEnumValuesAllowed(true)
                .execute(args));
    }

    public static final class Version implements CommandLine.IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {
                "berth-agent "
                        + requireNonNullElse(AgentMain.class.getPackage().getImplementationVersion(), "(not packaged)")
            };
        }
    }
}
