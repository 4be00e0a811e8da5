package dev.berth.cli.workload;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLGenerator;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import dev.berth.api.WorkloadState;
import dev.berth.cli.kube.BerthClient;
import dev.berth.cli.kube.RequestRefusedException;
import dev.berth.cli.model.CliException;
import dev.berth.cli.model.WorkloadView;
import dev.berth.cli.shell.Polling;
import dev.berth.cli.shell.Subcommand;
import dev.berth.cli.text.Json;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "run",
        description = "Create a GpuWorkload that runs one container.",
        customSynopsis = "kubectl berth run NAME --image=IMAGE [OPTIONS] [-- COMMAND...]")
public final class RunCommand extends Subcommand {
    private static final Duration FIRST_STATUS_WAIT = Duration.ofSeconds(3);

    enum Format {
        text,
        json,
        yaml
    }

    @Mixin
    private WorkloadManifest manifest;

    @Option(names = "--dry-run", description = "Print the GpuWorkload instead of creating it. Needs no cluster.")
    private boolean dryRun;

    @Option(names = "--wait", paramLabel = "TIME", description = "Wait so long for it to run, and fail if it does not.")
    private @Nullable Duration wait;

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FORMAT",
            description = "text; or json or yaml, for the object.")
    private Format format = Format.text;

    @Override
    protected int run() {
        ObjectNode object = manifest.build();
        if (dryRun) {
            options()
                    .namespace()
                    .ifPresent(
                            namespace -> object.withObjectProperty("metadata").put("namespace", namespace));
            print(object);
            return 0;
        }
        JsonNode stored = create(object);
        WorkloadView created = WorkloadView.read(stored);
        if (format == Format.text) {
            terminal().print("gpuworkload.berth.dev/" + created.name() + " created");
        } else {
            print(stored);
        }
        WorkloadView seen = Polling.until(
                requireNonNullElse(wait, FIRST_STATUS_WAIT),
                () -> cluster().reread(created),
                wait == null
                        ? WorkloadSummary::settled
                        : workload -> started(workload)
                                || workload.state() == WorkloadState.Failed
                                || workload.state() == WorkloadState.Rejected);
        if (wait != null && !started(seen)) {
            throw new CliException(WorkloadSummary.of(seen).line().toString());
        }
        if (format == Format.text) {
            terminal().print(List.of(WorkloadSummary.of(seen).line()));
        }
        return 0;
    }

    private static boolean started(WorkloadView workload) {
        return Set.of(WorkloadState.Running, WorkloadState.Checkpointing, WorkloadState.Succeeded)
                .contains(workload.state());
    }

    private JsonNode create(ObjectNode object) {
        try {
            return cluster().api().create(BerthClient.workloadsPath(cluster().namespace()), object);
        } catch (RequestRefusedException e) {
            String name = object.at("/metadata/name").asText();
            throw e.code() == 409
                    ? new CliException(
                            name + " exists already; pick another name, or run kubectl delete gpuworkload " + name)
                    : e;
        }
    }

    private void print(JsonNode object) {
        try {
            terminal()
                    .printDocument(
                            format == Format.json
                                    ? Json.pretty(object)
                                    : YAMLMapper.builder()
                                            .disable(
                                                    YAMLGenerator.Feature.WRITE_DOC_START_MARKER,
                                                    YAMLGenerator.Feature.SPLIT_LINES)
                                            .build()
                                            .writeValueAsString(object));
        } catch (JsonProcessingException e) {
            throw new UncheckedIOException(e);
        }
    }
}
