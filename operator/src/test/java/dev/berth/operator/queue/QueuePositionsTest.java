package dev.berth.operator.queue;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.berth.operator.placement.QueueOrder;
import java.time.Instant;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class QueuePositionsTest {
    private final QueuePositions positions = new QueuePositions();
    private Instant now = Instant.parse("2026-01-01T00:00:00Z");

    @Test
    void aHigherPriorityMovesTheOthersBack() {
        fill(3);
        positions.put("", new QueueOrder(5, now, "urgent"));

        assertThat(shown("urgent")).isEqualTo(1);
        assertThat(positions.renew(now)).containsExactlyInAnyOrder("1", "2", "3");
        assertThat(shown("3")).isEqualTo(4);
    }

    @Test
    void aPodWhosePriorityChangesIsCountedOnce() {
        fill(3);
        positions.put("", new QueueOrder(5, now, "3"));
        settle();

        assertThat(IntStream.rangeClosed(1, 3).map(pod -> shown("" + pod))).containsExactly(2, 3, 1);
    }

    @Test
    void oneDepartureFromTenThousandRenewsTheFirstHundred() {
        fill(10_000);
        positions.remove("1");

        assertThat(settle()).isEqualTo(100);
        assertThat(shown("101")).isEqualTo(100);
        assertThat(positions.show("1", Optional.of(1))).isEmpty();
    }

    @Test
    void aMovingQueueKeepsToTheRateAndIsRightOnceItRests() {
        fill(10_000);
        int renewals = 0;
        for (int second = 0; second < 60; second++) {
            for (int pod = 1; pod <= 5; pod++) {
                positions.remove("" + (second * 5 + pod));
            }
            renewals += positions.renew(now).size();
            assertThat(shown("" + (second * 5 + 6))).isEqualTo(1);
            now = now.plusSeconds(1);
        }
        assertThat(renewals).isLessThanOrEqualTo(QueuePositions.BURST + 60 * QueuePositions.RENEWALS_PER_SECOND);

        settle();
        for (int pod = 301; pod <= 10_000; pod++) {
            assertThat(shown("" + pod)).isCloseTo(pod - 300, withinPercentage(1));
        }
    }

    @Test
    void aNewLeaderRenewsOnlyTheStoredPositionsThatAreWrong() {
        positions.put("", new QueueOrder(0, now, "a"));
        positions.put("", new QueueOrder(0, now, "b"));
        settle();
        positions.show("a", Optional.of(1));
        positions.show("b", Optional.of(7));

        assertThat(settle()).isEqualTo(1);
        assertThat(shown("b")).isEqualTo(2);
    }

    /** Each pod's UID is its first position. */
    private void fill(int count) {
        for (int pod = 1; pod <= count; pod++) {
            positions.put("", new QueueOrder(0, Instant.EPOCH.plusSeconds(pod), "" + pod));
            assertThat(shown("" + pod)).isEqualTo(pod);
        }
    }

    private int settle() {
        int renewals = 0;
        while (positions.nextDue().isPresent()) {
            now = now.plusSeconds(1);
            renewals += positions.renew(now).size();
        }
        return renewals;
    }

    private int shown(String uid) {
        return positions.show(uid, Optional.empty()).orElseThrow();
    }
}
