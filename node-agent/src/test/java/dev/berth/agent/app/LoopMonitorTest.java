package dev.berth.agent.app;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class LoopMonitorTest {
    private Duration uptime = Duration.ZERO;
    private final LoopMonitor monitor = new LoopMonitor(() -> uptime);

    @Test
    void onlyAMinuteInsideOnePieceOfWorkIsStuck() {
        assertThat(isStuckAfter(600))
                .as("waiting for the API server at the start")
                .isFalse();
        assertThat(monitor.run(() -> isStuckAfter(59))).isFalse();
        assertThat(monitor.run(() -> isStuckAfter(60))).isTrue();
        assertThat(isStuckAfter(600)).as("waiting between passes").isFalse();
    }

    private boolean isStuckAfter(int seconds) {
        uptime = uptime.plusSeconds(seconds);
        return monitor.isStuck();
    }
}
