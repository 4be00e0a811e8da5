package dev.berth.sandbox.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/**
 * The story for three kinds of work at once, with {@code kill -9} in every act. Seed 0 kills at the most delicate
 * moments; {@code -Dberth.seed=N} picks the program and the delay at random.
 */
@IsolatedSuite
class CrashIT {
    private final long seed = Long.getLong("berth.seed", 0);
    private final Random random = new Random(seed);
    private final List<Story> stories = new ArrayList<>();
    private Sandbox sandbox;

    @Test
    void theStoryEndsTheSameWay() throws InterruptedException {
        try (Sandbox started =
                Sandbox.up("--nodes=3", "--operator-arg=--gpu-injection=" + (seed % 2 == 0 ? "nri" : "cdi"))) {
            sandbox = started;
            for (Work.Kind kind : List.of(Work.Kind.GpuWorkload, Work.Kind.Job, Work.Kind.Deployment)) {
                stories.add(new Story(new Team(sandbox, List.of("node-" + stories.size()), () -> {}), kind));
            }
            all(Story::arrive);
            crash("operator", () -> {});
            all(Story::bothRun);
            all(Story::moreArrive);
            all(Story::theyWait);

            all(Story::urgentChatArrives);
            if (seed == 0) {
                all(Story::renderIsAsked);
                // With the operator away, the victims checkpoint and exit 0. The agents die in the middle of that.
                crash("operator", () -> {
                    sandbox.kill("agent");
                    sandbox.start("agent");
                    all(Story::renderHasCheckpointed);
                });
            } else {
                crash("operator", () -> {});
                crash("agent", () -> {});
            }
            all(Story::renderIsQueued);

            crash("agent", () -> all(Story::chatsEnd));
            crash("operator", () -> {});
            all(Story::rendersFinishInTurn);
            all(story -> story.team().close());
            assertThat(sandbox.smi()).allMatch(gpu -> gpu.failedAllocations() == 0 && gpu.peakUsedMiB() == 12 * 1024);
        }
    }

    private void crash(String usual, Runnable meanwhile) throws InterruptedException {
        String program = seed == 0 ? usual : List.of("operator", "agent").get(random.nextInt(2));
        Thread.sleep(seed == 0 ? 0 : random.nextInt(1500));
        sandbox.kill(program);
        meanwhile.run();
        sandbox.start(program);
    }

    private void all(Consumer<Story> act) {
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            stories.stream()
                    .map(story -> CompletableFuture.runAsync(() -> act.accept(story), threads))
                    .toList()
                    .forEach(CompletableFuture::join);
        }
    }
}
