package dev.berth.sandbox.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.GpuWorkloadStatus;
import dev.berth.api.WorkloadState;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** The demo's story, told on one node for one kind of work. Several can be told side by side, act by act. */
final class Story {
    static final int STEPS = 30;

    private final Team team;
    private final Work.Kind kind;
    private final List<String> renders = new ArrayList<>();
    private String chat;

    Story(Team team, Work.Kind kind) {
        this.team = team;
        this.kind = kind;
    }

    Team team() {
        return team;
    }

    void arrive() {
        team.submit(render("render"));
        team.submit(Work.of("chat", "2Gi", 10).as(service()));
    }

    void bothRun() {
        renders.add(team.awaitStepping("render"));
        chat = team.awaitStepping("chat");
    }

    void moreArrive() {
        team.submit(render("second"));
        team.submit(Work.of("huge", "20Gi", 1).as(kind));
    }

    void theyWait() {
        assertThat(team.await("second", "InsufficientVram").message()).contains("Needs 10Gi", "2684Mi free");
        assertThat(team.await("huge", WorkloadState.Rejected).message()).contains("14972Mi");
    }

    void urgentChatArrives() {
        team.submit(Work.of("urgent", "6Gi", 10).as(service()));
    }

    void renderIsAsked() {
        team.awaitEvent(renders.getFirst(), "Preempted");
    }

    void renderHasCheckpointed() {
        team.eventually(
                () -> assertThat(team.printed(renders.getFirst(), "checkpoint")).isNotEmpty());
    }

    void renderIsQueued() {
        team.awaitStepping("urgent");
        GpuWorkloadStatus render = team.await("render", "InsufficientVram");
        assertThat(render.state()).isEqualTo(WorkloadState.Queued);
        assertThat(render.podName()).isNotEqualTo(renders.getFirst());
        renders.add(render.podName());
        assertThat(team.status("chat").podName()).isEqualTo(chat);
        assertThat(team.printed(chat, "step")).doesNotHaveDuplicates();
    }

    void chatsEnd() {
        team.delete("chat");
        team.delete("urgent");
    }

    void rendersFinishInTurn() {
        String resumed = renders.getLast();
        String second = team.status("second").podName();
        team.eventually(() -> assertThat(team.printed(resumed, "step")).isNotEmpty());
        List<Integer> secondSoFar = team.printed(second, "step");
        assertThat(secondSoFar.isEmpty() || team.printed(resumed, "step").contains(STEPS))
                .as("the first render goes first")
                .isTrue();
        int saved = team.printed(renders.getFirst(), "checkpoint").getLast();
        team.eventually(() -> assertThat(team.printed(resumed, "step"))
                .isEqualTo(IntStream.rangeClosed(saved + 1, STEPS).boxed().toList()));
        GpuWorkloadStatus victim = team.workload(kind == Work.Kind.GpuWorkload ? "render" : renders.getFirst())
                .getStatus();
        assertThat(victim.preemptions()).isEqualTo(1);
        finish("render");
        team.eventually(() -> assertThat(team.printed(second, "step")).contains(STEPS));
        finish("second");
    }

    /** A Deployment's pod never succeeds, so its owner deletes it when it is done. */
    private void finish(String app) {
        if (kind == Work.Kind.Deployment) {
            team.delete(app);
        } else {
            team.await(app, WorkloadState.Succeeded);
        }
    }

    private Work render(String name) {
        String sim = "berth-sim --vram 10Gi --checkpoint-ms 1000 --state /ckpt/step --steps " + STEPS;
        // The first pod of the first render steps slowly, so that it is still at work however long the story takes.
        String pace = name.equals("render") ? "$(test -e /ckpt/step && echo 50 || echo 4000)" : "50";
        String script = kind == Work.Kind.Deployment
                ? sim + " --step-ms " + pace + " && exec sleep 600"
                : "exec " + sim + " --exit-on-checkpoint --step-ms " + pace;
        return Work.of(name, "10Gi", 1).as(kind).checkpointing().running("sh", "-c", script);
    }

    private Work.Kind service() {
        return kind == Work.Kind.Job ? Work.Kind.Deployment : kind;
    }
}
