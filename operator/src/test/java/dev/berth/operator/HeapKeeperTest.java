package dev.berth.operator;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class HeapKeeperTest {
    private static final long LIVE_MIB = 200;

    private long usedMiB;

    @Test
    void itCollectsOnlyWhenTheHeapHasOutgrownWhatTheLastCollectionKept() {
        List<Long> collectedAt = new ArrayList<>();
        HeapKeeper keeper = new HeapKeeper(() -> usedMiB << 20, () -> {
            collectedAt.add(usedMiB);
            usedMiB = LIVE_MIB;
        });

        for (long used : new long[] {60, 210, 210, 330, 340, 330}) {
            usedMiB = used;
            keeper.check();
        }

        assertThat(collectedAt).containsExactly(210L, 340L);
    }
}
