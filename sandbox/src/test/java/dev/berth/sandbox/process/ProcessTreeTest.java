package dev.berth.sandbox.process;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class ProcessTreeTest {
    private final ProcessTree tree = new ProcessTree(10, 500, ProcessTree.of(1).bootId());
    private final ProcStat orphan = new ProcStat(11, 1, 10, 0, 0, 501);
    private final ProcStat childInANewSession = new ProcStat(12, 11, 12, 0, 0, 502);
    private final ProcStat unmanaged = new ProcStat(13, 1, 13, 0, 0, 503);

    @Test
    void holdsItsSessionAndTheirDescendants() {
        assertThat(tree.members(List.of(childInANewSession, unmanaged, orphan)))
                .containsExactly(orphan, childInANewSession);
    }

    @Test
    void isEmptyOnceItsPidIsReusedOrTheMachineHasRebooted() {
        assertThat(tree.members(List.of(new ProcStat(10, 1, 10, 0, 0, 900), orphan)))
                .isEmpty();
        assertThat(new ProcessTree(10, 500, "another boot").members(List.of(orphan)))
                .isEmpty();
    }

    @Test
    void statIsReadPastAnyNameAndAZombieIsDead() {
        String line = "7 (a) R (b) %s 1 7 5 0 -1 0 0 0 0 0 3 4 10 20 20 0 1 0 99 0";
        assertThat(ProcStat.parse(line.formatted("S"))).contains(new ProcStat(7, 1, 5, 13, 24, 99));
        assertThat(ProcStat.parse(line.formatted("Z"))).isEmpty();
    }
}
