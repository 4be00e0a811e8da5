package dev.berth.operator.app;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.InstantSource;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class EventLoopTest {
    private static final Duration STUCK_AFTER = Duration.ofMillis(500);

    private final EventLoop loop = new EventLoop(InstantSource.system(), STUCK_AFTER);
    private final Thread thread = Thread.ofPlatform()
            .start(() -> loop.run(() -> {
                throw new IllegalStateException("the controllers cannot start");
            }));

    @AfterEach
    void stop() {
        thread.interrupt();
    }

    @Test
    void aLoopWithNothingToDoIsHealthyAndOneThatHangsIsNot() throws InterruptedException {
        Thread.sleep(STUCK_AFTER.multipliedBy(2));
        awaitHealth(true);

        CompletableFuture<Void> hang = new CompletableFuture<>();
        loop.execute(hang::join);
        awaitHealth(false);
        hang.complete(null);
        awaitHealth(true);
    }

    @Test
    void aLeaderWhoseControllersKeepFailingIsNotHealthy() throws InterruptedException {
        loop.setLeading(true);
        awaitHealth(false);

        assertThat(thread.isAlive()).isTrue();
    }

    private void awaitHealth(boolean healthy) throws InterruptedException {
        for (int i = 0; i < 1000 && loop.isHealthy() != healthy; i++) {
            Thread.sleep(20);
        }
        assertThat(loop.isHealthy()).isEqualTo(healthy);
    }
}
