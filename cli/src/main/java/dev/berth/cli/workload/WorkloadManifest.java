package dev.berth.cli.workload;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.GpuWorkload;
import dev.berth.api.GpuWorkloadSpec;
import dev.berth.api.Names;
import dev.berth.cli.kube.ApiClient;
import dev.berth.cli.model.CliException;
import dev.berth.cli.text.Json;
import dev.berth.request.InvalidValueException;
import dev.berth.request.RequestKey;
import dev.berth.request.RequestParser;
import dev.berth.request.Text;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The GpuWorkload that {@code run} creates, from its flags. */
final class WorkloadManifest {
    /** Kubernetes would turn $$ into $, and fill in $(NAME). Only Berth's own variables are left for it. */
    private static final Pattern EXPANDED = Pattern.compile("\\$(?=\\$|\\((?!BERTH_))");

    @Parameters(index = "0", paramLabel = "NAME", description = "The name of the new GpuWorkload.")
    private String name = "";

    @Parameters(index = "1..*", paramLabel = "COMMAND", description = "The command, after --. Default: the image's.")
    private List<String> command = new ArrayList<>();

    @Option(names = "--image", required = true, paramLabel = "IMAGE", description = "The container's image.")
    private String image = "";

    @Option(
            names = "--vram",
            paramLabel = "SIZE",
            description = "Memory on each GPU, such as 10Gi or 50%%. Default: the whole GPU.")
    private @Nullable String vram;

    @Option(names = "--gpus", paramLabel = "N", description = "GPUs, all on one node. Default: 1.")
    private @Nullable String gpus;

    @Option(
            names = "--priority",
            paramLabel = "N",
            description = "Higher goes first, and may preempt lower. Default: 0.")
    private @Nullable String priority;

    @Option(names = "--sharing", paramLabel = "MODE", description = "Shared or Exclusive. Default: Shared with --vram.")
    private @Nullable String sharing;

    @Option(names = "--gpu-models", paramLabel = "LIST", description = "Acceptable models, such as A100,H100.")
    private @Nullable String models;

    @Option(names = "--preemptible", paramLabel = "BOOL", description = "true or false. Default: true.")
    private @Nullable String preemptible;

    @Option(
            names = "--enforce",
            paramLabel = "BOOL",
            description = "With false, allocations past the grant are not refused. Default: true.")
    private @Nullable String enforce;

    @Option(names = "--on-preempt", paramLabel = "ACTION", description = "Evict or Freeze. Default: Evict.")
    private @Nullable String onPreempt;

    @Option(
            names = "--idle-timeout",
            paramLabel = "TIME",
            description = "Yield to any waiter after so long with no GPU work.")
    private @Nullable String idleTimeout;

    @Option(
            names = "--checkpoint-signal",
            paramLabel = "SIGNAL",
            description = "Asks the job to checkpoint, such as SIGUSR1.")
    private @Nullable String signal;

    @Option(
            names = "--checkpoint-grace",
            paramLabel = "TIME",
            description = "The longest wait for a checkpoint. Default: 30s.")
    private @Nullable String grace;

    @Option(names = "--env", paramLabel = "NAME=VALUE", description = "A variable. May be repeated.")
    private Map<String, String> variables = new LinkedHashMap<>();

    @Option(
            names = "--volume",
            paramLabel = "CLAIM:PATH",
            description = "Mounts a PersistentVolumeClaim. May be repeated.")
    private List<String> volumes = new ArrayList<>();

    @Option(
            names = "--requests",
            paramLabel = "NAME=AMOUNT",
            split = ",",
            description = "Other resources, such as cpu=4,memory=16Gi.")
    private Map<String, String> requests = new LinkedHashMap<>();

    @Option(
            names = "--node-selector",
            paramLabel = "LABEL=VALUE",
            split = ",",
            description = "Labels that the node must have.")
    private Map<String, String> nodeSelector = new LinkedHashMap<>();

    ObjectNode build() {
        ObjectNode workload = Json.object()
                .put("apiVersion", Names.GROUP + "/" + Names.VERSION)
                .put("kind", GpuWorkload.KIND);
        workload.putObject("metadata").put("name", ApiClient.checked("workload", name));
        ObjectNode spec = workload.putObject("spec").setAll((ObjectNode) Json.tree(GpuWorkloadSpec.of(request())));
        spec.remove("suspend");
        ObjectNode pod = spec.withObject("/template/spec");
        ObjectNode container =
                pod.putArray("containers").addObject().put("name", "main").put("image", image);
        command.forEach(word -> container.withArrayProperty("command").add(literal(word)));
        variables.forEach((key, value) ->
                container.withArrayProperty("env").addObject().put("name", key).put("value", literal(value)));
        requests.forEach(
                (key, value) -> container.withObject("/resources/requests").put(key, value));
        nodeSelector.forEach(
                (key, value) -> pod.withObjectProperty("nodeSelector").put(key, value));
        Map<String, String> volumeOfClaim = new LinkedHashMap<>();
        for (String volume : volumes) {
            String[] parts = volume.split(":", 2);
            if (parts.length != 2 || !parts[1].startsWith("/")) {
                throw new CliException("--volume: " + Text.quote(volume)
                        + " is not a claim and an absolute path; write one such as checkpoints:/ckpt");
            }
            String volumeName = volumeOfClaim.computeIfAbsent(
                    ApiClient.checked("claim", parts[0]), _ -> "claim-" + volumeOfClaim.size());
            container
                    .withArrayProperty("volumeMounts")
                    .addObject()
                    .put("name", volumeName)
                    .put("mountPath", parts[1]);
        }
        volumeOfClaim.forEach((claim, volumeName) -> pod.withArrayProperty("volumes")
                .addObject()
                .put("name", volumeName)
                .putObject("persistentVolumeClaim")
                .put("claimName", claim));
        return workload;
    }

    private Map<RequestKey, String> request() {
        Map<RequestKey, String> request = new EnumMap<>(RequestKey.class);
        for (RequestKey key : RequestKey.values()) {
            String value = switch (key) {
                case VRAM -> vram;
                case GPUS -> gpus;
                case PRIORITY -> priority;
                case SHARING -> sharing;
                case GPU_MODELS -> models;
                case PREEMPTIBLE -> preemptible;
                case CHECKPOINT_SIGNAL -> signal;
                case CHECKPOINT_GRACE -> grace;
                case ENFORCE -> enforce;
                case ON_PREEMPT -> onPreempt;
                case IDLE_TIMEOUT -> idleTimeout;
                case CONTAINERS -> null;
            };
            if (value != null) {
                request.put(key, value);
            }
        }
        try {
            RequestParser.parse(request, key -> key.annotation().replace(RequestKey.PREFIX, "--"));
        } catch (InvalidValueException e) {
            throw new CliException(String.valueOf(e.getMessage()));
        }
        return request;
    }

    private static String literal(String text) {
        return EXPANDED.matcher(text).replaceAll(Matcher.quoteReplacement("$$"));
    }
}
