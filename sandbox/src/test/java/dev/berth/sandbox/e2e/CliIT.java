package dev.berth.sandbox.e2e;

import static dev.berth.api.WorkloadState.Running;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.WorkloadState;
import dev.berth.request.RequestKey;
import dev.berth.sandbox.home.Install;
import dev.berth.sandbox.home.JsonFiles;
import dev.berth.sandbox.process.CommandResult;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Runs the installed plugin through kubectl. */
@Execution(ExecutionMode.CONCURRENT)
@Timeout(600)
class CliIT {
    private static final Path HOME = Install.current().home();
    private static final String EDITOR = "--as=editor";

    @Test
    void anEngineerRunsWorkAndLearnsWhyItWaits() throws IOException {
        try (Team team = withEditor(SharedSandbox.team(1))) {
            team.start(Work.of("low", "10Gi", 1).checkpointing());
            assertThat(berth(
                                    team,
                                    EDITOR,
                                    "run",
                                    "high",
                                    "--image=i",
                                    "--vram=6Gi",
                                    "--priority=5",
                                    "--node-selector=team=" + team.name(),
                                    "--wait=90s",
                                    "--",
                                    "berth-sim",
                                    "--vram",
                                    "6Gi")
                            .orThrow())
                    .contains("high created", "high is Running");
            team.await("low", "InsufficientVram");

            assertThat(berth(team, "why", "low").orThrow())
                    .contains(
                            "Preempted by " + team.name() + "/high-",
                            "in the cluster",
                            "GPU 0 of " + team.node(),
                            "too little",
                            "priority 5")
                    .doesNotContain("\033");
            assertThat(berth(team, "queue", EDITOR).orThrow())
                    .containsPattern("\\d+ +" + team.name() + " +low +1 +10Gi");
            assertThat(berth(team, "top", EDITOR).orThrow()).contains(team.name() + "/high-", "only the namespace");
            assertThat(error(berth(team, "why", "hihg", EDITOR))).contains("did you mean high");
            assertThat(kubectl(team, "__complete", "berth", "why", "-n", team.name(), "l")
                            .orThrow())
                    .containsPattern("(?m)^low\n:4$");

            Process watch = command(team, "berth", "top", team.node(), "--watch", "--interval=200ms")
                    .start();
            try (BufferedReader frames = watch.inputReader()) {
                assertThat(frames.lines().anyMatch(line -> line.contains(team.name() + "/high-")))
                        .isTrue();
                assertThat(berth(team, "suspend", "high", EDITOR).orThrow()).isEqualTo("high is Suspended.\n");
                assertThat(frames.lines().anyMatch(line -> line.contains(team.name() + "/low-")))
                        .isTrue();
            } finally {
                watch.destroy();
            }
            assertThat(json(berth(team, "resume", "high", "-o", "json"))
                            .at("/0/state")
                            .asText())
                    .isNotEqualTo("Suspended");
            team.await("high", Running);
            assertThat(berth(team, "energy", "--by=workload", "-o", "csv").orThrow())
                    .startsWith("workload,kwh,co2_kg\n")
                    .contains(team.name() + "/low,0.");
        }
    }

    @Test
    void anEditorGetsACheckpointWithoutAnEviction() {
        try (Team team = withEditor(SharedSandbox.team(1))) {
            team.submit(
                    Work.of("job", "2Gi", 1).as(Work.Kind.Job).checkpointing().flags("--exit-on-checkpoint"));
            team.submit(Work.of("deaf", "1Gi", 1).asking(RequestKey.CHECKPOINT_SIGNAL, "SIGUSR1"));
            team.submit(Work.of("mute", "1Gi", 1));
            String stays = team.start(Work.of("stays", "2Gi", 1).checkpointing());
            String exits = team.awaitStepping("job");
            team.awaitStepping("deaf");

            for (int round = 1; round <= 2; round++) {
                assertThat(berth(team, "checkpoint", "stays", EDITOR).orThrow()).contains("has acknowledged");
                assertThat(team.printed(stays, "checkpoint")).hasSize(round);
            }
            berth(team, "checkpoint", "pod/" + exits, EDITOR).orThrow();
            assertThat(error(berth(team, "checkpoint", "deaf"))).contains("catches SIGUSR1, so none was sent");
            assertThat(error(berth(team, "checkpoint", "mute"))).contains("names no checkpoint signal");

            team.await("job", status -> status.state() == Running && !exits.equals(status.podName()));
            String resumed = team.awaitStepping("job");
            assertThat(team.printed(resumed, "step").getFirst())
                    .as("an exit 0 completes no Job")
                    .isEqualTo(team.printed(exits, "checkpoint").getLast() + 1);
            assertThat(team.await("stays", Running).podName()).isEqualTo(stays);
            assertThat(team.printed(stays, "checkpoint")).hasSize(2);
        }
    }

    @Test
    void aBarePodThatFinishesSoonAfterACheckpointSucceedsAndIsKept(@TempDir Path folder) throws IOException {
        try (Team team = SharedSandbox.team(1)) {
            Path finish = folder.resolve("finish");
            String script = "berth-sim --vram 1Gi --state /ckpt/step & until test -e '%s'; do sleep 0.2; done";
            team.start(Work.of("bare", "1Gi", 1)
                    .as(Work.Kind.Pod)
                    .checkpointing()
                    .running("sh", "-c", script.formatted(finish)));
            berth(team, "checkpoint", "bare").orThrow();

            team.awaitMoreSteps("bare", 20);
            Files.createFile(finish);

            assertThat(team.await("bare", status -> status.state().finished()).state())
                    .isEqualTo(WorkloadState.Succeeded);
            team.afterScheduling(
                    () -> assertThat(team.pod("bare").isMarkedForDeletion()).isFalse());
            assertThat(team.printed("bare", "checkpoint")).hasSize(1);
        }
    }

    @Test
    void aNameThatAStatefulSetReusesShowsTheLivingPod() {
        try (Team team = SharedSandbox.team(1)) {
            team.start(Work.of("set", "10Gi", 1).as(Work.Kind.StatefulSet));
            String first = team.status("set-0").podUid();

            team.start(Work.of("high", "10Gi", 2));

            GpuWorkloadStatus living = team.await("set-0", "InsufficientVram");
            assertThat(living.podUid())
                    .isNotEqualTo(first)
                    .isEqualTo(team.pod("set-0").getMetadata().getUid());
            assertThat(berth(team, "why", "set-0").orThrow()).contains("Queued", team.name() + "/high-");
            assertThat(berth(team, "why", "sts/set").orThrow()).contains("/set-0", "Queued");
            team.delete("high");
            assertThat(team.await("set-0", Running).podUid()).isEqualTo(living.podUid());
        }
    }

    @Test
    void anEditorAsksAboutAJobOrADeploymentAndLearnsNothingOfOtherNamespaces() {
        try (Team team = withEditor(SharedSandbox.team(1));
                Team other = new Team(team.sandbox(), List.of(), () -> {})) {
            other.create(Work.of("merger", "10Gi", 0).manifest(team.name()));
            other.await("merger", Running);
            team.submit(Work.of("train", "10Gi", 9).as(Work.Kind.Job));
            team.submit(Work.of("serve", "10Gi", 9).as(Work.Kind.Deployment));

            for (String name : List.of("job/train", "deploy/serve", "train")) {
                team.eventually(
                        () -> assertThat(berth(team, "why", name, EDITOR).orThrow())
                                .contains("Queued (InsufficientVram)", "place ")
                                .doesNotContain(other.name(), "merger"));
            }
            assertThat(error(berth(team, "why", "job/none", EDITOR))).contains("no job none");
            assertThat(List.of(
                            berth(team, "queue", "-o=json", EDITOR).orThrow(),
                            berth(team, "top", "-o=json", EDITOR).orThrow(),
                            berth(team, "energy", "-o=json", EDITOR).orThrow(),
                            team.kubectl("get", "gw,pods,events", "-o=json", EDITOR)
                                    .orThrow()))
                    .allSatisfy(text -> assertThat(text).doesNotContain(other.name(), "merger"));
        }
    }

    @Test
    void aDrainHonoursBudgetsAndLeavesWhatWouldNotComeBack() throws IOException {
        try (Team team = SharedSandbox.team(1)) {
            team.submit(Work.of("bare", "1Gi", 1).as(Work.Kind.Pod));
            team.submit(Work.of("guarded", "2Gi", 1).checkpointing());
            String free = team.start(Work.of("free", "2Gi", 1).checkpointing());
            String guarded = team.awaitStepping("guarded");
            team.awaitStepping("bare");
            team.create(
                    "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b}, spec: {minAvailable: 1, selector: {matchLabels: {app: guarded}}}}");
            try {
                Process drain = command(team, "berth", "gpu", "drain", team.node(), "0", "--timeout=90s")
                        .redirectErrorStream(true)
                        .start();
                List<String> said = new ArrayList<>();
                try (BufferedReader lines = drain.inputReader()) {
                    lines.lines().forEach(line -> {
                        said.add(line);
                        if (line.contains(guarded + " has to wait")) {
                            team.await("free", "GpuUnavailable");
                            assertThat(team.printed(guarded, "checkpoint")).isEmpty();
                            team.kubectl("delete", "pdb", "b").orThrow();
                        }
                    });
                }
                assertThat(String.join("\n", said))
                        .contains(
                                "disruption budget",
                                "/bare is left running",
                                free + " has left",
                                guarded + " has left",
                                "error: not empty");
                assertThat(drain.onExit().join().exitValue()).isOne();
                GpuWorkloadStatus moved = team.await("guarded", "GpuUnavailable");
                assertThat(moved.message()).contains("is being drained");
                assertThat(moved.preemptions()).isZero();
                assertThat(team.printed(guarded, "checkpoint")).hasSize(1);
                assertThat(team.status("bare").state()).isEqualTo(Running);
            } finally {
                berth(team, "gpu", "uncordon", team.node(), "0").orThrow();
            }
            assertThat(team.printed(team.awaitStepping("free"), "step").getFirst())
                    .isEqualTo(team.printed(free, "checkpoint").getLast() + 1);
        }
    }

    @Test
    void anAdministratorIgnoresAnUnmanagedProcessAndCordonsAGpu() {
        try (Team team = SharedSandbox.team(1)) {
            Process unmanaged = team.sandbox().exec(team.node(), 0, "berth-sim", "--vram", "1Gi");
            String pid = String.valueOf(unmanaged.pid());
            try {
                team.eventually(() -> assertThat(
                                team.gpuNode().getStatus().gpus().getFirst().reason())
                        .contains("unmanaged"));
                assertThat(error(berth(team, "gpu", "ignore", team.node(), "0", "1")))
                        .contains("PID 1 is not on GPU 0", pid + " (berth-sim)");
                assertThat(team.gpuNode().getSpec().ignoredProcesses()).isEmpty();
                assertThat(berth(team, "gpu", "ignore", team.node(), "0", pid).orThrow())
                        .contains("takes grants: manual_ignore");
                assertThat(berth(team, "gpu", "ignored", team.node()).orThrow())
                        .containsPattern(pid + " +berth-sim +1Gi +Applied");
                assertThat(berth(team, "gpu", "unignore", team.node(), "0", pid).orThrow())
                        .contains("no new grants: unmanaged");
                assertThat(berth(team, "gpu", "cordon", team.node(), "all").orThrow())
                        .contains("no new grants: cordoned");
                assertThat(error(berth(team, "gpu", "uncordon", team.node(), "0", EDITOR)))
                        .contains("editor may not get gpunodes");
            } finally {
                unmanaged.destroy();
                team.kubectl(
                                "patch",
                                "gpunode",
                                team.node(),
                                "--type=merge",
                                "-p",
                                "{\"spec\": {\"cordonedGpus\": null, \"ignoredProcesses\": null}}")
                        .orThrow();
                team.eventually(() -> assertThat(
                                team.gpuNode().getStatus().gpus().getFirst().available())
                        .isTrue());
            }
        }
    }

    @Test
    void doctorsCanaryFailsWhereTheContainerSeesTheWrongGpus() throws IOException {
        try (Team team = SharedSandbox.team(1)) {
            String uuid = team.gpuNode().getStatus().gpus().getFirst().uuid();
            assertThat(kubectl(team, "berth", "doctor", team.node()).orThrow())
                    .contains(
                            "comes back gated",
                            "renews its Lease",
                            "it saw exactly its GPU, " + uuid,
                            "0 failed, 0 not checked");

            Path forced = team.sandbox().dir().node(team.node()).forcedDevices();
            Files.writeString(forced, "void");
            try {
                CommandResult doctor = kubectl(team, "berth", "doctor", team.node());
                assertThat(doctor.exitCode()).isOne();
                assertThat(doctor.output()).contains("expected " + uuid + ", but sees no GPU", "To fix: ", "1 failed");
            } finally {
                Files.delete(forced);
            }
            assertThat(team.sandbox()
                            .kubectl("get", "pods,gw", "-n", "berth-system")
                            .orThrow())
                    .doesNotContain("berth-canary");
        }
    }

    @Test
    void adoptSaysWhatChangesAndLabelsOnlyIfNothingIsRefused() {
        String job =
                "{apiVersion: batch/v1, kind: Job, metadata: {name: %s}, spec: {suspend: true, template: {metadata:"
                        + " {annotations: {%s}}, spec: {restartPolicy: Never, containers: [{name: main, image: x, resources:"
                        + " {limits: {%s}}}]}}}}";
        try (Team team = withEditor(SharedSandbox.team(0))) {
            team.create(job.formatted("hami", "", "nvidia.com/gpumem: 8000, nvidia.com/gpucores: 30"));

            JsonNode preview = json(berth(team, "adopt", team.name(), "--dry-run", "-o", "json"));
            assertThat(preview.at("/workloads/0/request/vram").asText()).isEqualTo("8000Mi");
            assertThat(preview.at("/workloads/0/warnings/0").asText()).contains("nvidia.com/gpucores");
            assertThat(berth(team, "adopt", team.name(), "--dry-run", EDITOR).orThrow())
                    .contains("Job/hami", "8000Mi");

            team.create(job.formatted("kai", "gpu-fraction: half", ""));
            CommandResult refused = berth(team, "adopt", team.name());
            assertThat(refused.exitCode()).isOne();
            assertThat(refused.output()).contains("Job/kai", "gpu-fraction");
            assertThat(team.kubectl("get", "namespace", team.name(), "--show-labels")
                            .orThrow())
                    .doesNotContain("berth.dev/adopt");

            team.kubectl("delete", "job", "kai").orThrow();
            berth(team, "adopt", team.name()).orThrow();
            assertThat(team.kubectl("get", "namespace", team.name(), "--show-labels")
                            .orThrow())
                    .contains("berth.dev/adopt=true");
        }
    }

    @Test
    void withNoClusterItSaysSoInOneLine(@TempDir Path folder) throws IOException {
        Path config = Files.writeString(
                folder.resolve("config"),
                "apiVersion: v1\nkind: Config\ncontexts: [{name: prod, context: {cluster: c, user: u}}]\n");
        assertThat(error(CommandResult.of(command(config, "berth", "top"), ""))).contains("no cluster is configured");
        assertThat(error(CommandResult.of(command(config, "berth", "top", "--context=prd"), "")))
                .contains("did you mean prod?");
    }

    private static Team withEditor(Team team) {
        team.kubectl("create", "rolebinding", "editor", "--clusterrole=edit", "--user=editor")
                .orThrow();
        return team;
    }

    private static String error(CommandResult outcome) {
        assertThat(outcome.exitCode()).as(outcome.output()).isOne();
        assertThat(outcome.output()).startsWith("error: ").hasLineCount(1);
        return outcome.output();
    }

    private static JsonNode json(CommandResult outcome) {
        return JsonFiles.parse(outcome.orThrow(), JsonNode.class);
    }

    static CommandResult berth(Team team, String... arguments) {
        ProcessBuilder command = command(team, "berth");
        List<String> words = new ArrayList<>(List.of(arguments));
        words.add(words.contains("--") ? words.indexOf("--") : words.size(), "--namespace=" + team.name());
        command.command().addAll(words);
        return CommandResult.of(command, "");
    }

    private static CommandResult kubectl(Team team, String... arguments) {
        return CommandResult.of(command(team, arguments), "");
    }

    private static ProcessBuilder command(Team team, String... arguments) {
        return command(team.sandbox().dir().kubeconfig(), arguments);
    }

    private static ProcessBuilder command(Path kubeconfig, String... arguments) {
        ProcessBuilder command =
                new ProcessBuilder(HOME.resolve(".tools/bin/kubectl").toString());
        command.command().addAll(List.of(arguments));
        command.environment().merge("PATH", HOME.resolve("bin").toString(), (rest, bin) -> bin + ":" + rest);
        command.environment().put("KUBECONFIG", kubeconfig.toString());
        command.environment()
                .put(
                        "XDG_CACHE_HOME",
                        Path.of("target/cli-cache").toAbsolutePath().toString());
        command.environment().remove("KUBERNETES_SERVICE_HOST");
        return command;
    }
}
