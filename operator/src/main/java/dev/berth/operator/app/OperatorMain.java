package dev.berth.operator.app;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.berth.kube.Clients;
import dev.berth.kube.Logging;
import dev.berth.operator.autoscaling.Autoscaler;
import dev.berth.operator.node.AgentPodOptions;
import dev.berth.operator.placement.PlacementPolicy;
import dev.berth.request.Durations;
import dev.berth.request.InvalidValueException;
import dev.berth.request.Text;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
        name = "berth-operator",
        mixinStandardHelpOptions = true,
        versionProvider = OperatorMain.Release.class,
        subcommands = UninstallCommand.class,
        sortOptions = false,
        showDefaultValues = true,
        description =
                "Shares the cluster's GPUs by VRAM and priority. It connects as its service account, or by KUBECONFIG.")
public final class OperatorMain implements Callable<Integer> {
    @Mixin
    private final OperatorOptions settings = new OperatorOptions();

    @CommandLine.Spec
    private CommandLine.Model.CommandSpec spec;

    private OperatorMain() {}

    public static void main(String[] args) {
        Logging.fromEnvironment().apply();
        System.exit(new CommandLine(new OperatorMain())
                .setCaseInsensitiveEnumValuesAllowed(true)
                .registerConverter(Duration.class, OperatorMain::duration)
                .registerConverter(
                        AgentPodOptions.class, json -> new ObjectMapper().readValue(json, AgentPodOptions.class))
                .registerConverter(PlacementPolicy.class, PlacementPolicy::named)
                .registerConverter(Autoscaler.class, Autoscaler::named)
                .setOverwrittenOptionsAllowed(true)
                .setExecutionExceptionHandler((e, command, _) -> {
                    Throwable cause = e instanceof java.util.concurrent.CompletionException
                            ? requireNonNullElse(e.getCause(), e)
                            : e;
                    command.getErr().println("berth-operator: " + cause);
                    return 1;
                })
                .execute(args));
    }

    @Override
    public Integer call() throws IOException, GeneralSecurityException, InterruptedException {
        settings.problem().ifPresent(problem -> {
            throw new CommandLine.ParameterException(spec.commandLine(), problem);
        });

        try (KubernetesClient client = Clients.connect(Clients.configure("berth-operator"))) {
            new OperatorApplication(client, settings, InstantSource.system()).run();
        }
        return 0;
    }

    private static Duration duration(String text) {
        try {
            return Durations.parse(text);
        } catch (InvalidValueException e) {
            throw new CommandLine.TypeConversionException(Text.quote(text) + " " + e.getMessage());
        }
    }

    static final class Release implements CommandLine.IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {
                "berth-operator " + OperatorMain.class.getPackage().getImplementationVersion()
            };
        }
    }
}
