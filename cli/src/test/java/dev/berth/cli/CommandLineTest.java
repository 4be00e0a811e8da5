package dev.berth.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.cli.complete.Completion;
import dev.berth.cli.text.Json;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What needs no cluster. */
class CommandLineTest {
    private final StringWriter out = new StringWriter();
    private final StringWriter err = new StringWriter();

    @Test
    void runBuildsAWorkloadAndKeepsTheCommandAsTyped() {
        assertThat(run(
                        "-n",
                        "lab",
                        "run",
                        "job",
                        "--image=i",
                        "--vram",
                        "4 gi",
                        "--priority",
                        "-5",
                        "--checkpoint-signal=usr1",
                        "--volume=c:/a",
                        "--volume=c:/b",
                        "--env=A=b=c",
                        "--requests=cpu=4,memory=1Gi",
                        "--dry-run",
                        "-o",
                        "json",
                        "--",
                        "sh",
                        "-c",
                        "echo $$ $(date) $HOME",
                        "$(BERTH_VRAM_MIB)",
                        "@pom.xml",
                        "--help"))
                .isZero();
        JsonNode workload = Json.parse(out.toString());
        assertThat(workload.at("/metadata/namespace").asText()).isEqualTo("lab");
        assertThat(workload.at("/spec/priority").asInt()).isEqualTo(-5);
        assertThat(workload.at("/spec/checkpoint/signal").asText()).isEqualTo("usr1");
        JsonNode container = workload.at("/spec/template/spec/containers/0");
        assertThat(container.path("command").valueStream().map(JsonNode::asText))
                .containsExactly("sh", "-c", "echo $$$ $$(date) $HOME", "$(BERTH_VRAM_MIB)", "@pom.xml", "--help");
        assertThat(container.at("/env/0/value").asText()).isEqualTo("b=c");
        assertThat(container.at("/resources/requests/memory").asText()).isEqualTo("1Gi");
        assertThat(container.path("volumeMounts")).hasSize(2);
        assertThat(workload.at("/spec/template/spec/volumes")).hasSize(1);
    }

    @Test
    void runNamesEveryBadValueByItsFlag() {
        assertThat(run("run", "job", "--image=i", "--vram=4GB", "--checkpoint-signal=SIGKILL", "--dry-run"))
                .isOne();
        assertThat(err.toString())
                .hasLineCount(1)
                .contains("--vram: \"4GB\" is ambiguous", "did you mean 4Gi?", "--checkpoint-signal: \"SIGKILL\"");
    }

    @Test
    void aNameCannotReachAnotherPathOrTheTerminal() {
        assertThat(run("run", "../secrets\033[2J", "--image=i", "--dry-run")).isOne();
        assertThat(err.toString()).contains("cannot be the name").doesNotContain("\033");
    }

    @Test
    void misuseGetsOneLineAndStatusTwo() {
        assertThat(run("queu")).isEqualTo(2);
        assertThat(run("top", "--interval=5")).isEqualTo(2);
        assertThat(err.toString()).hasLineCount(2).contains("queue?", "did you mean 5s?");
    }

    @Test
    void completionOffersSubcommandsFlagsValuesAndNames() {
        assertThat(complete("qu")).containsExactly("queue");
        assertThat(complete("-n", "lab", "gpu", "un")).containsExactly("uncordon", "unignore");
        assertThat(complete("top", "--wa")).containsExactly("--watch");
        assertThat(complete("top", "-o", "")).containsExactly("text", "json");
        assertThat(complete("top", "--output=j")).containsExactly("json");
        assertThat(complete("why", "--namespace=lab", "")).containsExactly("WORKLOAD in lab");
        assertThat(complete("why", "job", "")).isEmpty();
        assertThat(complete("run", "job", "--", "-")).isEmpty();
    }

    private static List<String> complete(String... describe) {
        return Completion.complete(
                        CliMain.commandLine().getCommandSpec(),
                        List.of(describe),
                        (label, flags) -> List.of(label + " in " + flags.get("--namespace")))
                .stream()
                .map(candidate -> candidate.replaceFirst("\t.*", ""))
                .toList();
    }

    private int run(String... arguments) {
        return CliMain.commandLine()
                .setOut(new PrintWriter(out, true))
                .setErr(new PrintWriter(err, true))
                .execute(arguments);
    }
}
