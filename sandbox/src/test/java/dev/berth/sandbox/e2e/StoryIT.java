package dev.berth.sandbox.e2e;

import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The demo's story, undisturbed. */
@Execution(ExecutionMode.CONCURRENT)
class StoryIT {
    @ParameterizedTest
    @EnumSource(names = {"GpuWorkload", "Job", "Deployment"})
    void urgentWorkDisplacesARenderWhichResumesInItsTurn(Work.Kind kind) {
        try (Team team = SharedSandbox.team(1)) {
            Story story = new Story(team, kind);
            story.arrive();
            story.bothRun();
            story.moreArrive();
            story.theyWait();
            story.urgentChatArrives();
            story.renderHasCheckpointed();
            story.renderIsQueued();
            story.chatsEnd();
            story.rendersFinishInTurn();
        }
    }
}
