package dev.berth.sandbox.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.GpuNode;
import dev.berth.api.GpuNodeHistory;
import dev.berth.api.GpuStatus;
import dev.berth.api.SharingEstimate;
import dev.berth.sandbox.hardware.SimulatedGpu;
import dev.berth.sandbox.home.Install;
import dev.berth.sandbox.home.JsonFiles;
import dev.berth.sandbox.process.CommandResult;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.assertj.core.data.Percentage;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/**
 * The reports agree with the simulated hardware, across a restart of each program and a node's removal. One team is on a
 * node that Berth shares, and the other on one that it only watches. The sandbox is this test's own, because the
 * totals are the whole cluster's.
 */
@IsolatedSuite
class UsageIT {
    private static final Sandbox SANDBOX = Sandbox.up("--nodes=2", "--gpus=3");
    private static final String FROM = "--from=" + LocalDate.now(ZoneOffset.UTC);
    private static final Percentage TOLERANCE = Percentage.withPercentage(2);
    private static final double USABLE_MIB = 14_972;

    private static final Team WATCHED = new Team("watched", SANDBOX, List.of("node-0"), () -> {});
    private static final Team SHARED = new Team("shared", SANDBOX, List.of("node-1"), () -> {});

    private static Map<String, HardwareMeter.Totals> hardware;
    private static double hardwareKwh;
    private static JsonNode topWhileRunning;

    @BeforeAll
    static void runWork() {
        // Berth cannot know what the GPUs had used before their agents first read them.
        double earlierJoules = SANDBOX.client().resources(GpuNode.class).list().getItems().stream()
                .flatMap(node -> awaitEnergy(node.getMetadata().getName()).stream())
                .mapToDouble(gpu -> gpu.energy().counterMillijoules() / 1000.0 - gpu.energyJoules())
                .sum();
        SANDBOX.kubectl(
                        "patch",
                        "node",
                        "node-0",
                        "--subresource=status",
                        "--type=merge",
                        "-p",
                        "{\"status\":{\"capacity\":{\"nvidia.com/gpu\":\"3\"},\"allocatable\":{\"nvidia.com/gpu\":\"3\"}}}")
                .orThrow();
        WATCHED.eventually(
                () -> assertThat(WATCHED.gpuNode().getSpec().devicePlugin()).isTrue());
        SANDBOX.apply(
                        "---\n{apiVersion: berth.dev/v1, kind: PowerPolicy, metadata: {name: prices}, spec: {mode: Phase, precedence: 1, prices: {currency: EUR, perGpuHour: {T4: 2, H100: 9.5}, perKwh: 0.25}}}")
                .orThrow();

        SANDBOX.apply(
                        "---\n{apiVersion: berth.dev/v1, kind: GpuQueue, metadata: {name: research}, spec: {namespaces: [shared]}}")
                .orThrow();
        HardwareMeter meter = new HardwareMeter(SANDBOX);
        startWithDevicePlugin("chat", 0, "berth-sim, --vram, 3Gi");
        startWithDevicePlugin("embed", 1, "berth-sim, --vram, 2Gi");
        startWithDevicePlugin("notebook", 2, "sleep, '600'");
        String pod = SHARED.start(Work.of("train", "10Gi", 0).running("berth-sim", "--vram=2Gi"));
        SHARED.awaitMoreSteps(pod, 100);
        for (String program : List.of("operator", "agent")) {
            SANDBOX.kill(program);
            SHARED.awaitMoreSteps(pod, 30);
            SANDBOX.start(program);
            SHARED.awaitMoreSteps(pod, 220);
        }
        topWhileRunning = json("top");

        WATCHED.kubectl("delete", "pods", "--all", "--grace-period=1", "--wait=false")
                .orThrow();
        SHARED.edit("gw/train", "suspend: true");
        SHARED.eventually(() -> {
            assertThat(SHARED.gpuNode().getStatus().grants()).isEmpty();
            assertThat(WATCHED.gpuNode().getStatus().unmanagedPods()).isEmpty();
        });
        hardwareKwh =
                (SANDBOX.smi().stream().mapToDouble(SimulatedGpu::energyJoules).sum() - earlierJoules)
                        / HardwareMeter.JOULES_PER_KWH;
        hardware = meter.stop();
        SANDBOX.kubectl("delete", "nodes", "--all").orThrow();
        SHARED.eventually(() -> assertThat(
                        SANDBOX.client().resources(GpuNodeHistory.class).list().getItems())
                .flatMap(history -> history.getSpec().reading().meters())
                .allMatch(held -> held.holding().gpus() == 0));
    }

    @AfterAll
    static void down() {
        SANDBOX.close();
    }

    @Test
    void usageAgreesWithTheHardware() {
        JsonNode report = json("usage", FROM);
        System.out.printf("The hardware counted %s and %s kWh. Berth reported %s%n", hardware, hardwareKwh, report);

        List.of("usage", "waste", "trial")
                .forEach(command -> System.out.print(berth(command, FROM).orThrow()));

        assertThat(report.at("/total/kWh").asDouble()).isCloseTo(hardwareKwh, TOLERANCE);
        assertAgrees(row(report, "shared"), hardware.get("node-1"), 10_240 / USABLE_MIB);
        assertAgrees(row(report, "watched"), hardware.get("node-0"), 1);
        assertThat(report.path("rows").findValuesAsText("name")).containsExactly("watched", "shared", "(unallocated)");
        assertThat(row(json("usage", FROM, "--by=queue"), "research").path("gpuHours"))
                .isEqualTo(row(report, "shared").path("gpuHours"));
        assertThat(report.path("currency").asText()).isEqualTo("EUR");
        assertThat(report.at("/total/cost").asDouble())
                .isCloseTo(2 * report.at("/total/gpuHours").asDouble() + 0.25 * hardwareKwh, TOLERANCE);
    }

    @Test
    void theTrialNamesThePodsOnEachGpuAndSaysWhatSharingWouldSaveAndTunesNothing() {
        assertThat(topWhileRunning
                        .path("gpus")
                        .valueStream()
                        .limit(3)
                        .map(gpu -> gpu.at("/card/unmanagedPods/0/name").asText()))
                .containsExactly("chat", "embed", "notebook");
        assertThat(json("trial", FROM).at("/total/busyGpus").asInt()).isEqualTo(2);
        JsonNode notebook = row(json("usage", FROM, "--by=workload"), "watched/notebook");
        assertThat(notebook.path("idleGpuHours").asDouble())
                .isPositive()
                .isEqualTo(notebook.path("gpuHours").asDouble());
        assertThat(JsonFiles.parse(json("trial", FROM).path("total").toString(), SharingEstimate.class))
                .extracting(SharingEstimate::pods, SharingEstimate::heldGpus, SharingEstimate::sharedGpus)
                .containsExactly(3, 3, 2);
        assertThat(SANDBOX.smi())
                .filteredOn(gpu -> gpu.node().equals("node-0"))
                .allMatch(gpu -> gpu.setterCalls() == 0);
    }

    @Test
    void thePeakOutlivesThePodAndItsNode() {
        JsonNode why = json("why", "train", "-n", "shared");

        assertThat(why.path("peakVramMiB").asLong()).isEqualTo(2048);
        assertThat(why.path("suggestedVram").asText()).isEqualTo("2560Mi");
        assertThat(json("waste", FROM)
                        .path("rows")
                        .valueStream()
                        .map(row -> row.path("name").asText() + " "
                                + row.path("suggestedVram").asText()))
                .containsExactlyInAnyOrder("notebook ", "embed 2560Mi", "chat 3840Mi", "train 2560Mi")
                .endsWith("train 2560Mi");
    }

    @Test
    void aTenantSeesOnlyItsOwnWithItsCost() {
        SHARED.kubectl("create", "rolebinding", "viewer", "--clusterrole=view", "--user=tenant")
                .orThrow();

        SHARED.eventually(() -> assertThat(
                        json("usage", FROM, "--as=tenant", "-n", "shared").path("rows"))
                .singleElement()
                .satisfies(row -> {
                    assertThat(row.path("name").asText()).isEqualTo("shared");
                    assertThat(row.path("cost").asDouble()).isPositive();
                }));
        assertThat(berth("usage", "--as=tenant", "-n", "watched").succeeded()).isFalse();
        assertThat(berth("usage", "--as=tenant", "-A").succeeded()).isFalse();
    }

    @Test
    void aBadPriceIsRefused() {
        for (String prices :
                List.of("{\"perGpuHour\":{\"T4\":-1}}", "{\"currency\":\"euro\"}", "{\"perKwh\":\"0,25\"}")) {
            assertThat(SANDBOX.kubectl(
                                    "patch",
                                    "powerpolicy",
                                    "prices",
                                    "--type=merge",
                                    "-p",
                                    "{\"spec\":{\"prices\":" + prices + "}}")
                            .output())
                    .contains("spec.prices");
        }
    }

    private static void assertAgrees(JsonNode row, HardwareMeter.Totals truth, double fraction) {
        assertThat(row.path("gpuHours").asDouble() - row.path("idleGpuHours").asDouble())
                .isCloseTo(truth.gpuHours() * fraction, TOLERANCE);
        assertThat(row.path("usedGiBHours").asDouble()).isCloseTo(truth.usedGiBHours(), TOLERANCE);
        assertThat(row.path("kWh").asDouble()).isCloseTo(truth.kWh(), TOLERANCE);
    }

    private static List<GpuStatus> awaitEnergy(String node) {
        Supplier<List<GpuStatus>> gpus = () -> SANDBOX.client()
                .resources(GpuNode.class)
                .withName(node)
                .get()
                .getStatus()
                .gpus();
        SHARED.eventually(() -> assertThat(gpus.get()).allMatch(gpu -> gpu.energy() != null));
        return gpus.get();
    }

    /** The sandbox has no device plugin, so the pod names the GPU that one would have given it. */
    private static void startWithDevicePlugin(String name, int gpu, String command) {
        WATCHED.create("""
                apiVersion: v1
                kind: Pod
                metadata:
                  name: %s
                  annotations: {nvidia.cdi.k8s.io/container.main: "nvidia.com/gpu=%s"}
                spec:
                  nodeName: node-0
                  containers: [{name: main, image: x, command: [%s], resources: {limits: {nvidia.com/gpu: 1}}}]
                """.formatted(name, SANDBOX.smi().get(gpu).uuid(), command));
    }

    private static JsonNode row(JsonNode report, String name) {
        return report.path("rows")
                .valueStream()
                .filter(row -> row.path("name").asText().equals(name))
                .findFirst()
                .orElseThrow();
    }

    private static JsonNode json(String... arguments) {
        return JsonFiles.parse(
                berth(Stream.concat(Stream.of(arguments), Stream.of("-o", "json"))
                                .toArray(String[]::new))
                        .orThrow(),
                JsonNode.class);
    }

    private static CommandResult berth(String... arguments) {
        return CommandResult.of(Stream.concat(
                        Stream.of(
                                Install.current().program("kubectl-berth"),
                                "--kubeconfig=" + SANDBOX.dir().kubeconfig()),
                        Stream.of(arguments))
                .toList());
    }
}
