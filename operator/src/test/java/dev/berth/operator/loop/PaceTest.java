package dev.berth.operator.loop;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class PaceTest {
    private final Pace pace = new Pace();

    @Test
    void aChangeBringsTheRoundForwardButLeavesTheLoopTimeToAdmit() {
        pace.decided(ofMillis(1000), ofMillis(1010));
        assertThat(pace.due()).isEqualTo(ofMillis(1510));

        pace.changed();
        assertThat(pace.due()).isEqualTo(ofMillis(1040));
    }

    @Test
    void admissionsPutARoundOffByATickAtMost() {
        pace.decided(ofMillis(1000), ofMillis(1000));
        pace.changed();

        pace.admittedAt(ofMillis(1100));
        assertThat(pace.due()).isEqualTo(ofMillis(1200));
        pace.admittedAt(ofMillis(1490));
        assertThat(pace.due()).isEqualTo(ofMillis(1500));
    }

    @Test
    void aLoopThatWasHeldUpIsOverdue() {
        pace.decided(ofMillis(1000), ofMillis(1000));

        assertThat(pace.isOverdue(ofMillis(1900))).isFalse();
        assertThat(pace.isOverdue(ofMillis(2100))).isTrue();
    }
}
