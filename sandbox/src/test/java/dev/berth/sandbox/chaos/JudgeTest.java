package dev.berth.sandbox.chaos;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.sandbox.chaos.Task.Kind;
import dev.berth.sandbox.chaos.Task.Manner;
import dev.berth.sandbox.hardware.Card;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** One card with 1000 MiB usable, a kubelet with the PID 7, and tasks of two steps. */
class JudgeTest {
    private final List<Task> tasks = new ArrayList<>();
    private final List<Run> runs = new ArrayList<>();
    private final Set<String> deleted = new HashSet<>();
    private final List<String> grants = new ArrayList<>();
    private final List<String> gates = new ArrayList<>();
    private Card after = card(1590, 70, 0);

    @Test
    void grantsMayFillACardAndFollowEachOther() {
        workload("a", "10 1 start 0 a 600 GPU-0; 20 1 step 2");
        workload("b", "15 2 start 0 b 400 GPU-0; 40 2 step 2");
        workload("c", "21 3 start 0 c 600 GPU-0; 40 3 step 2");
        workload("elsewhere", "10 4 start 0 elsewhere 600 GPU-1; 40 4 step 2");

        assertThat(found()).isEmpty();
    }

    @Test
    void grantsPastTheCardAreOverbookingThoughNoAllocationFails() {
        workload("a", "10 1 start 0 a 600 GPU-0; 20 1 step 2");
        workload("b", "15 2 start 0 b 401 GPU-1,GPU-0; 40 2 step 2");

        assertThat(found())
                .containsExactly(
                        "Overbooked: GPU 0 of node-0 has 1000 MiB, and 1001 were granted at once: a 600, b 401");
    }

    @Test
    void anAllocationMayFailForAStrangerButNotForAnotherGrant() {
        record("stranger", "1 9 start 0 - - GPU-0; 50 9 exit 0");
        workload("a", "10 1 start 0 a 600 GPU-0; 11 1 no-memory GPU-0 600 9=500 5=400");
        assertThat(found()).isEmpty();

        workload("b", "20 2 start 0 b 600 GPU-0; 21 2 no-memory GPU-0 600 9=500 5=401");
        assertThat(found())
                .containsExactly(
                        "FailedAllocation: b could not allocate 600 MiB on GPU 0 of node-0, where other grants held 401",
                        "Unfinished: b reached step 0 of 2 in 1 runs");
    }

    @Test
    void aRunMustBeginAtTheLastCheckpoint() {
        workload("a", "10 1 start 0 a1 1 GPU-0; 11 1 checkpoint 1; 20 2 start 1 a2 1 GPU-0; 21 2 step 2");
        workload("b", "10 3 start 0 b1 1 GPU-0; 11 3 checkpoint 1; 20 4 start 0 b2 1 GPU-0; 21 4 step 2");

        assertThat(found())
                .containsExactly("LostCheckpoint: b2 began at step 0, though an earlier run acknowledged step 1");
    }

    @Test
    void aJobsPodsMayOverlapButNotAGpuWorkloads() {
        String overlapping = "10 1 start 0 old 1 GPU-0; 20 2 start 0 new 1 GPU-0; 3000020 1 step 1; 4000000 2 step 2";
        task("job", Kind.Job, Manner.DEAF, 1, overlapping);
        assertThat(found()).isEmpty();

        workload("a", overlapping);
        assertThat(found()).containsExactly("RanTwice: old ran on for 3 ms after new had started");
    }

    @Test
    void anExitOnTheSignalIsNoFinish() {
        workload("a", "10 1 start 0 a 1 GPU-0; 11 1 step 1; 12 1 checkpoint 1; 13 1 exit 0");

        assertThat(found()).containsExactly("Unfinished: a reached step 1 of 2 in 1 runs");
    }

    @ParameterizedTest
    @CsvSource({
        "GpuWorkload, 1000, false, '', 1",
        "GpuWorkload, 1001, false, '', 0",
        "GpuWorkload, 1, true, '', 1",
        "Job, 1, true, '', 1",
        "Pod, 1, true, '', 0",
        "Pod, 1, false, '', 1",
        "GpuWorkload, 1, false, 10 1 start 0 a 1 GPU-0; 11 1 no-gpu GPU-0, 0",
        "GpuWorkload, 1, false, 10 1 start 0 a 1 GPU-0; 11 1 no-gpu GPU-0; 20 2 start 0 a 1 GPU-0, 1",
        "Job, 1, false, 10 1 start 0 a 1 GPU-0; 11 1 no-gpu GPU-0, 1"
    })
    void whatFitsMustFinishUnlessNothingWouldRunItAgain(Kind kind, int mib, boolean forced, String lines, int owed) {
        task("a", kind, Manner.DEAF, mib, lines);
        if (forced) {
            deleted.add("a");
        }

        assertThat(found()).hasSize(owed).allMatch(line -> line.startsWith("Unfinished: a"));
    }

    @ParameterizedTest
    @CsvSource({
        "SAVES_AND_GOES_ON, 10 8, 0",
        "ONLY_CATCHES, 10 8, 1",
        "ONLY_NAMES, 10 8, 1",
        "DEAF, 15 7, 0",
        "SAVES_AND_GOES_ON, 15 8, 1",
        "SAVES_AND_GOES_ON, 12 7, 1"
    })
    void aJobGetsOnlyItsOwnSignalAndTheKubelets(Manner manner, String signalAndSender, int unasked) {
        task("a", Kind.Pod, manner, 1, "10 1 start 0 a 1 GPU-0; 11 1 signal " + signalAndSender + "; 12 1 step 2");

        assertThat(found()).hasSize(unasked).allMatch(line -> line.startsWith("UnaskedSignal: a"));
    }

    @Test
    void aStrangerGetsNoSignalAtAll() {
        record("x", "1 8 start 0 - - GPU-0; 2 8 signal 10 5; 3 8 exit 0");
        record("y", "1 9 start 0 - - GPU-0; 2 9 step 1");

        assertThat(found())
                .containsExactly("UnaskedSignal: x (PID 8) got signal 10 from PID 5", "UnaskedSignal: y was killed");
    }

    @Test
    void noGrantOrGateIsLeft() {
        grants.add("a");
        gates.add("b");

        assertThat(found()).containsExactly("LeftOver: a grant for a", "LeftOver: the gate of b");
    }

    @ParameterizedTest
    @CsvSource({"1350, 70, 0", "1590, 63, 0", "1590, 70, 1"})
    void aCardIsLeftAsItWasFound(int clockMHz, int limitW, int usedMiB) {
        after = card(clockMHz, limitW, usedMiB);

        assertThat(found()).singleElement().asString().startsWith("LeftOver: GPU 0 of node-0");
    }

    @Test
    void aLineThatIsHalfWrittenIsNotRead() {
        assertThat(Run.parse("a", "10 1 start 0 a 1 GPU-0\n11 1 step 1\n12 1 st"))
                .extracting(Run::lastNs)
                .containsExactly(11L);
    }

    private void workload(String name, String lines) {
        task(name, Kind.GpuWorkload, Manner.SAVES_AND_EXITS, 600, lines);
    }

    private void task(String name, Kind kind, Manner manner, int mib, String lines) {
        tasks.add(new Task(name, kind, Duration.ZERO, 0, 1, Optional.of(mib), mib, 2, manner, false));
        record(name, lines);
    }

    private void record(String name, String lines) {
        runs.addAll(Run.parse(name, lines.isEmpty() ? "" : lines.replace("; ", "\n") + "\n"));
    }

    private List<String> found() {
        return new Judge(new Evidence(
                        tasks, runs, deleted, 7, List.of(card(1590, 70, 0)), List.of(after), grants, gates))
                .violations().stream()
                        .map(violation -> violation.kind() + ": " + violation.facts())
                        .toList();
    }

    private static Card card(int clockMHz, int limitW, int usedMiB) {
        return new Card(
                "node-0", 0, "GPU-0", "t4", "", 1100, 100, usedMiB, 0, 0, clockMHz, limitW, false, 0, 0, 0, 0, 0,
                List.of());
    }
}
