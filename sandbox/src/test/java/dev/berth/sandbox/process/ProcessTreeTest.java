package dev.berth.sandbox.process;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class ProcessTreeTest {
    private final ProcessTree tree = new ProcessTree(10, 500, ProcessTree.of(1).bootId());
    private final ProcessStat orphan = new ProcessStat(11, 1, 10, 0, 0, 501);
    private final ProcessStat childInANewSession = new ProcessStat(12, 11, 12, 0, 0, 502);
    private final ProcessStat stranger = new ProcessStat(13, 1, 13, 0, 0, 503);

    @Test
    void holdsItsSessionAndTheirDescendants() {
        assertThat(tree.members(List.of(childInANewSession, stranger, orphan)))
                .containsExactly(orphan, childInANewSession);
    }

    @Test
    void isEmptyOnceItsPidIsReusedOrTheMachineHasRebooted() {
        assertThat(tree.members(List.of(new ProcessStat(10, 1, 10, 0, 0, 900), orphan)))
                .isEmpty();
        assertThat(new ProcessTree(10, 500, "another boot").members(List.of(orphan)))
                .isEmpty();
    }

    @Test
    void statIsReadPastAnyNameAndAZombieIsDead() {
        String line = "7 (a) R (b) %s 1 7 5 0 -1 0 0 0 0 0 3 4 10 20 20 0 1 0 99 0";
        assertThat(ProcessStat.parse(line.formatted("S"))).contains(new ProcessStat(7, 1, 5, 13, 24, 99));
        assertThat(ProcessStat.parse(line.formatted("Z"))).isEmpty();
    }
}
