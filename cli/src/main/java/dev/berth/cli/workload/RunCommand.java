package dev.berth.cli.workload;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLGenerator;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import dev.berth.api.WorkloadState;
import dev.berth.cli.kube.Cluster;
import dev.berth.cli.kube.Refusal;
import dev.berth.cli.model.CliException;
import dev.berth.cli.model.Workload;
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
    private static final Duration FIRST_VERDICT = Duration.ofSeconds(3);

    enum Format {
        text,
        json,
        yaml
    }

    @Mixin
    private Manifest manifest;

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
        Workload created = Workload.read(stored);
        if (format == Format.text) {
            screen().print("gpuworkload.berth.dev/" + created.name() + " created");
        } else {
            print(stored);
        }
        Workload seen = Polling.until(
                requireNonNullElse(wait, FIRST_VERDICT),
                () -> cluster().reread(created),
                wait == null
                        ? Standing::settled
                        : workload -> started(workload)
                                || workload.state() == WorkloadState.Failed
                                || workload.state() == WorkloadState.Rejected);
        if (wait != null && !started(seen)) {
            throw new CliException(Standing.of(seen).line().toString());
        }
        if (format == Format.text) {
            screen().print(List.of(Standing.of(seen).line()));
        }
        return 0;
    }

    private static boolean started(Workload workload) {
        return Set.of(WorkloadState.Running, WorkloadState.Checkpointing, WorkloadState.Succeeded)
                .contains(workload.state());
    }

    private JsonNode create(ObjectNode object) {
        try {
            return cluster().api().create(Cluster.workloadsPath(cluster().namespace()), object);
        } catch (Refusal e) {
            String name = object.at("/metadata/name").asText();
            throw e.code() == 409
                    ? new CliException(
                            name + " exists already; pick another name, or run kubectl delete gpuworkload " + name)
                    : e;
        }
    }

    private void print(JsonNode object) {
        try {
            screen().printDocument(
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
