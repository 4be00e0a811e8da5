package dev.berth.sandbox.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.api.WorkloadState;
import dev.berth.sandbox.process.CommandResult;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What {@code kubectl apply} says to what people type. The parser's own test has every spelling. */
@Execution(ExecutionMode.CONCURRENT)
class TypingIT {
    private static final String POD_SPEC = "containers: [{name: main, image: x}]";

    /** Each kind that has a pod template: its API version, its kind, and a spec that creates no pod. */
    private static final List<List<String>> CONTROLLERS = List.of(
            List.of("apps/v1", "Deployment", "replicas: 0, selector: {matchLabels: {app: deployment}}, %s"),
            List.of("apps/v1", "StatefulSet", "replicas: 0, selector: {matchLabels: {app: statefulset}}, %s"),
            List.of("apps/v1", "ReplicaSet", "replicas: 0, selector: {matchLabels: {app: replicaset}}, %s"),
            List.of("apps/v1", "DaemonSet", "selector: {matchLabels: {app: daemonset}}, %s"),
            List.of("v1", "ReplicationController", "replicas: 0, %s"),
            List.of("batch/v1", "Job", "suspend: true, %s"),
            List.of("batch/v1", "CronJob", "suspend: true, schedule: '@daily', jobTemplate: {spec: {%s}}"));

    private static Team team;

    @BeforeAll
    static void join() {
        team = SharedSandbox.team(0);
    }

    @AfterAll
    static void leave() {
        team.close();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            vram: 4096                                    | spec.vram: "4096" is ambiguous: it has no unit; did you mean 4096Mi?
            vram: '4096'                                  | did you mean 4096Mi?
            vram: 4GB                                     | did you mean 4Gi?
            vram: 150%                                    | spec.vram: "150%"
            gpus: 0                                       | spec.gpus
            vrma: 4Gi                                     | unknown field "spec.vrma"
            priority: 1001                                | spec.priority: 1001 is above this Namespace's cap; write 1000 or less
            checkpoint: {signal: SIGKILL}                 | spec.checkpoint.signal: "SIGKILL"
            checkpoint: {signal: SIGUSR1, grace: 30}      | did you mean 30s?
            containers: [trainer]                         | spec.containers: "trainer" is not a container of the pod; write one of main
            """)
    void aBadFieldIsRefused(String field, String message) {
        assertRefused(workload(field, "spec: {" + POD_SPEC + "}"), message);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            spec: {containers: [{name: main, image: x, comand: [sh]}]}            | unknown field "spec.containers[0].comand"
            spec: {containers: [{name: main, image: x, command: sh}]}             | spec.containers.command
            spec: {containers: [{name: main}]}                                    | spec.containers[0].image: Required
            metadata: {lables: {a: b}}, spec: {containers: [{name: main, image: x}]} | unknown field "metadata.lables"
            spec: {containers: [{name: main, image: x, volumeMounts: [{name: dat, mountPath: /d}]}]} | volumeMounts[0].name
            spec: {restartPolicy: never, containers: [{name: main, image: x}]}    | spec.restartPolicy
            containers: [{name: main, image: x}]                                  | unknown field "containers"
            spec: {nodeName: node-0, containers: [{name: main, image: x}]}        | use nodeSelector
            metadata: {annotations: {berth.dev/vram: 1Gi}}, spec: {}              | set spec.vram instead
            """)
    void aTypoInTheTemplateIsRefused(String template, String message) {
        assertRefused(workload("vram: 1Gi", template), message);
    }

    @Test
    void looseSpellingsAreTaken() {
        String fields =
                "vram: ' 4 gi ', sharing: shared, preemptible: 'True', gpuModels: [t4, A100], checkpoint: {signal: usr1}";
        assertThat(dryRun(workload(fields, "spec: {" + POD_SPEC + "}")).orThrow())
                .doesNotContain("Warning");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            berth.dev/vrma: 4Gi                                  | did you mean berth.dev/vram?
            berth.dev/vram: 500m                                 | berth.dev/vram: "500m" is ambiguous
            """)
    void aBadAnnotationIsRefusedOnAPodAndInEveryTemplate(String annotations, String message) {
        assertRefused(pod("p", annotations, POD_SPEC), message);

        CommandResult outcome = dryRun(controllers("bad", "", annotations));

        assertThat(outcome.exitCode()).isNotZero();
        assertThat(outcome.output().lines().filter(line -> line.contains(message)))
                .hasSize(CONTROLLERS.size());
    }

    @Test
    void anEditIsCheckedAndAnAnnotationOutsideTheTemplateIsNamed() {
        String good = "berth.dev/vram: 500Gi";
        assertThat(team.sandbox()
                        .apply("---\n" + controllers("edited", good, good), "-n", team.name())
                        .orThrow())
                .doesNotContain("Warning");

        assertThat(dryRun(controllers("edited", good, "berth.dev/vram: 4GB"))
                        .output()
                        .lines())
                .filteredOn(line -> line.contains("did you mean 4Gi?"))
                .hasSize(CONTROLLERS.size());
        for (String manifest :
                controllers("edited", "berth.dev/vram: 8Gi", good).split("\n---\n", -1)) {
            assertThat(dryRun(manifest).orThrow()).contains("Warning", "template.metadata.annotations");
        }
        String inJobTemplate = controllers("outer", "", "")
                .replace("jobTemplate: {", "jobTemplate: {metadata: {annotations: {" + good + "}}, ");
        assertThat(dryRun(inJobTemplate).orThrow()).contains("Warning", "spec.jobTemplate.spec.template.metadata");
    }

    @Test
    void aPodMayNotChooseItsNodeOrStateTwoNumbersOfGpus() {
        assertRefused(pod("p", "berth.dev/vram: 1Gi", "nodeName: node-0, " + POD_SPEC), "use nodeSelector");
        assertRefused(
                pod(
                        "p",
                        "berth.dev/vram: 1Gi, berth.dev/gpus: '2'",
                        "containers: [{name: main, image: x, resources: {limits: {nvidia.com/gpu: 1}}}]"),
                "berth.dev/gpus");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            kubectl.kubernetes.io/default-container: main | 0 | main 1 | false
            berth.dev/priority: '0'                       | 0 | wait 1 | true
            berth.dev/priority: '0'                       | 2 | main 2 | false
            """)
    void theGpuGoesToTheApplicationsContainerAndAGuessIsNamed(
            String annotation, int limit, String containerAndGpus, boolean guessed) {
        String containers =
                "containers: [{name: wait, image: x}, {name: main, image: x, resources: {limits: {nvidia.com/gpu: %d}}}]";

        String said = team.sandbox()
                .apply(
                        "---\n" + pod("p", "berth.dev/vram: 1Gi, " + annotation, containers.formatted(limit)),
                        "-n",
                        team.name(),
                        "--dry-run=server",
                        "-o=go-template={{index .metadata.annotations \"berth.dev/containers\"}} {{or (index .metadata.annotations \"berth.dev/gpus\") 1}}")
                .orThrow();

        assertThat(said).contains(containerAndGpus);
        assertThat(said.contains("Warning: Container \"wait\"")).isEqualTo(guessed);
    }

    @Test
    void aWorkloadIsToldOfAGuessedContainerToo() {
        String template = "spec: {containers: [{name: wait, image: x}, {name: main, image: x}]}";

        assertThat(dryRun(workload("vram: 1Gi", template)).orThrow()).contains("\"wait\"", "spec.containers");
        assertThat(dryRun(workload("vram: 1Gi, containers: [main]", template)).orThrow())
                .doesNotContain("Warning");
    }

    @Test
    void aPodWhoseAnnotationsLeaveNoRoomForItsGrantIsRefused() {
        String manifest = pod("p", "berth.dev/vram: 1Gi, notes: " + "x".repeat(256 * 1024 - 200), POD_SPEC);

        assertThatThrownBy(() -> team.create(manifest)).hasMessageContainingAll("pods.berth.dev", "annotations");
    }

    @Test
    void notEvenAnAdministratorChangesAPodsRequestOrLiftsItsGate() {
        team.create(pod("waiting", "berth.dev/vram: 500Gi", POD_SPEC));

        for (String edit : List.of("berth.dev/vram=1Gi", "berth.dev/vram-", "berth.dev/assigned-gpus=GPU-1")) {
            assertThat(team.kubectl("annotate", "pod", "waiting", edit, "--overwrite")
                            .output())
                    .contains("cannot be changed on a pod that exists");
        }
        assertThat(team.kubectl(
                                "patch",
                                "pod",
                                "waiting",
                                "--subresource=status",
                                "-p",
                                "{\"metadata\":{\"annotations\":{\"berth.dev/vram\":\"1Gi\"}}}")
                        .output())
                .contains("berth.dev/vram cannot be changed");
        assertThat(team.kubectl("patch", "pod", "waiting", "--type=merge", "-p", "{\"spec\":{\"schedulingGates\":[]}}")
                        .output())
                .contains("Only Berth removes the scheduling gate");
        team.kubectl("annotate", "pod", "waiting", "example.com/note=fine").orThrow();
        team.await("waiting", WorkloadState.Rejected);
        assertThat(team.kubectl("patch", "gw", "waiting", "--type=merge", "-p", "{\"spec\":{\"suspend\":true}}")
                        .output())
                .contains("read-only");
    }

    @Test
    void aPodsOwnersAndFinalizersCannotGrowWithoutALimit() {
        team.create(pod("growing", "berth.dev/vram: 500Gi", POD_SPEC));
        String finalizers = IntStream.rangeClosed(1, 33)
                .mapToObj(i -> "example.com/f" + i)
                .toList()
                .toString();
        String owner = "[{apiVersion: example.com/v1, kind: Thing, name: a, uid: %s}]";

        assertThat(patchMetadata("growing", "finalizers: " + finalizers).output())
                .contains("32 finalizers");
        assertThat(patchMetadata("growing", "ownerReferences: " + owner.formatted("x".repeat(2000)))
                        .output())
                .contains("1024 characters");
        patchMetadata("growing", "ownerReferences: " + owner.formatted("x") + ", finalizers: [example.com/f]")
                .orThrow();
        patchMetadata("growing", "ownerReferences: null, finalizers: null").orThrow();
    }

    private CommandResult patchMetadata(String pod, String fields) {
        return team.kubectl("patch", "pod", pod, "--type=merge", "-p", "metadata: {" + fields + "}");
    }

    @Test
    void anEphemeralContainerGetsNoGpu() {
        team.create(pod("debugged", "berth.dev/vram: 500Gi", POD_SPEC));

        assertThat(team.kubectl(
                                "debug",
                                "debugged",
                                "--image=x",
                                "--profile=general",
                                "--env=NVIDIA_VISIBLE_DEVICES=all")
                        .output())
                .contains("gets no GPU");
        team.kubectl("debug", "debugged", "--image=x", "--profile=general").orThrow();

        assertThat(team.kubectl("get", "pod", "debugged", "-o", "jsonpath={.spec.ephemeralContainers[*].env[*].value}")
                        .orThrow())
                .isEqualTo("void");
    }

    @Test
    void whoeverCannotCreatePodsCannotCreateAWorkload() {
        team.kubectl("create", "role", "gw", "--verb=get,create", "--resource=gpuworkloads")
                .orThrow();
        team.kubectl("create", "rolebinding", "gw", "--role=gw", "--user=author")
                .orThrow();

        String manifest = "---\n" + workload("vram: 1Gi", "spec: {" + POD_SPEC + "}");

        team.eventually(() -> assertThat(team.sandbox()
                        .apply(manifest, "-n", team.name(), "--as=author")
                        .output())
                .contains("you may not create pods"));
    }

    @Test
    void aBadPolicyIsRefused() {
        String policy = "{apiVersion: berth.dev/v1, kind: PowerPolicy, metadata: {name: p}, spec: {%s}}";
        assertRefused(policy.formatted("vramHeadroom: 512"), "spec.vramHeadroom: \"512\" is ambiguous");
        assertRefused(policy.formatted("watchdog: {warnPercent: 99}"), "warnPercent must not be above criticalPercent");
    }

    private static String workload(String fields, String template) {
        return "{apiVersion: berth.dev/v1, kind: GpuWorkload, metadata: {name: w}, spec: {" + fields + ", template: {"
                + template + "}}}";
    }

    /** One object of each kind, with these annotations on the object and in its pod template. */
    private static String controllers(String name, String onObject, String inTemplate) {
        return CONTROLLERS.stream()
                .map(controller -> {
                    String kind = controller.get(1);
                    String template =
                            "template: {metadata: {labels: {app: %s}, annotations: {%s}}, spec: {restartPolicy: %s, nodeSelector: {team: nobody}, %s}}"
                                    .formatted(
                                            kind.toLowerCase(Locale.ROOT),
                                            inTemplate,
                                            kind.endsWith("Job") ? "Never" : "Always",
                                            POD_SPEC);
                    return "{apiVersion: %s, kind: %s, metadata: {name: %s, annotations: {%s}}, spec: {%s}}"
                            .formatted(
                                    controller.getFirst(),
                                    kind,
                                    name,
                                    onObject,
                                    controller.getLast().replace("%s", template));
                })
                .collect(Collectors.joining("\n---\n"));
    }

    private static String pod(String name, String annotations, String spec) {
        return "{apiVersion: v1, kind: Pod, metadata: {name: " + name + ", annotations: {" + annotations + "}}, spec: {"
                + spec + "}}";
    }

    private static CommandResult dryRun(String manifest) {
        return team.sandbox().apply("---\n" + manifest, "-n", team.name(), "--dry-run=server");
    }

    private static void assertRefused(String manifest, String message) {
        CommandResult outcome = dryRun(manifest);
        assertThat(outcome.output()).contains(message);
        assertThat(outcome.exitCode()).isNotZero();
    }
}
