package dev.berth.agent.gpu.nvml;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class RepeatedQueryTest {
    private static final Duration LONG = Duration.ofMinutes(1);
    private static final NvmlTimeouts PATIENT = NvmlTimeouts.waitingFor(LONG);

    private final GpuExecutor executor = new GpuExecutor("test");
    private final RepeatedQuery<String> query = new RepeatedQuery<>(executor);
    private final CompletableFuture<String> release = new CompletableFuture<>();

    @AfterEach
    void tearDown() {
        release.complete("");
        executor.close();
    }

    @Test
    void aPollDoesNotWaitForOtherWorkOnTheGpuAndALaterPollGetsTheAnswer() {
        assertThat(poll(() -> "first", PATIENT)).contains(new RepeatedQuery.Answer<>("first", 0));
        var _ = executor.submit(release::join, LONG);

        assertThat(poll(() -> "second", PATIENT)).contains(new RepeatedQuery.Answer<>("first", 1));
        assertThat(poll(() -> "not asked", PATIENT)).contains(new RepeatedQuery.Answer<>("first", 2));

        release.complete("");
        await().until(executor::isIdle);
        var _ = executor.submit(
                () -> new CompletableFuture<>()
                        .completeOnTimeout("", 5, TimeUnit.SECONDS)
                        .join(),
                LONG);
        assertThat(poll(() -> "third", PATIENT)).contains(new RepeatedQuery.Answer<>("second", 2));
    }

    @Test
    void aQueryPastItsLimitLeavesNoAnswerUntilAnotherIsInTime() {
        NvmlTimeouts brief = NvmlTimeouts.waitingFor(Duration.ofMillis(1));
        poll(() -> "first", PATIENT);
        poll(release::join, brief);
        await().until(executor::isOverdue);

        assertThat(poll(() -> "not asked", brief)).isEmpty();

        release.complete("too late");
        await().until(executor::isIdle);
        assertThat(poll(() -> "second", PATIENT)).contains(new RepeatedQuery.Answer<>("second", 0));
    }

    private Optional<RepeatedQuery.Answer<String>> poll(Supplier<String> call, NvmlTimeouts timeouts) {
        query.start(call, timeouts);
        return query.finish();
    }
}
