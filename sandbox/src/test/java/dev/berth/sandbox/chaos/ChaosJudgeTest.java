package dev.berth.sandbox.chaos;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.sandbox.chaos.ClusterHistory.SucceededPod;
import dev.berth.sandbox.chaos.Task.Kind;
import dev.berth.sandbox.chaos.Task.Manner;
import dev.berth.sandbox.hardware.SimulatedGpu;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** One GPU with 1000 MiB usable, a kubelet with the PID 7, and tasks of two steps, which are reported complete when they have made both. */
class ChaosJudgeTest {
    private final List<Task> tasks = new ArrayList<>();
    private final List<ProcessRecord> runs = new ArrayList<>();
    private final Set<String> deleted = new HashSet<>();
    private final List<String> grants = new ArrayList<>();
    private final List<String> gates = new ArrayList<>();
    private final Set<String> evicted = new HashSet<>();
    private final Map<String, Long> completedNs = new HashMap<>();
    private final Map<String, SucceededPod> succeededPods = new HashMap<>();
    private final Map<String, Long> removedNs = new HashMap<>();
    private final List<Outage> outages = new ArrayList<>();
    private SimulatedGpu after = gpu(1590, 70, 0);

    @Test
    void grantsMayFillAGpuAndFollowEachOther() {
        workload("a", "10 1 start 0 a 600 GPU-0; 20 1 step 2");
        workload("b", "15 2 start 0 b 400 GPU-0; 40 2 step 2");
        workload("c", "21 3 start 0 c 600 GPU-0; 40 3 step 2");
        workload("elsewhere", "10 4 start 0 elsewhere 600 GPU-1; 40 4 step 2");

        assertThat(found()).isEmpty();
    }

    @Test
    void grantsPastTheGpuAreOverbookingThoughNoAllocationFails() {
        workload("a", "10 1 start 0 a 600 GPU-0; 20 1 step 2");
        workload("b", "15 2 start 0 b 401 GPU-1,GPU-0; 40 2 step 2");

        assertThat(found())
                .containsExactly(
                        "Overbooked: GPU 0 of node-0 has 1000 MiB, and 1001 were granted at once: a 600, b 401");
    }

    @Test
    void anAllocationMayFailForAnUnmanagedProcessButNotForAnotherGrant() {
        record("stranger", "1 9 start 0 - - GPU-0; 50 9 exit 0");
        workload("a", "10 1 start 0 a 600 GPU-0; 11 1 no-memory GPU-0 600 9=500 5=400");
        assertThat(found()).isEmpty();

        workload("b", "20 2 start 0 b 600 GPU-0; 21 2 no-memory GPU-0 600 9=500 5=401");
        assertThat(found())
                .containsExactly(
                        "FailedAllocation: b could not allocate 600 MiB on GPU 0 of node-0, where other grants held 401",
                        "Unfinished: b reached step 0 of 2 in 1 runs");
    }

    @ParameterizedTest
    @CsvSource({"5, false", "50, true"})
    void theRanksOfAGangStartTogether(int secondStartsAt, boolean apart) {
        Task job = new Task(
                "g", Kind.Job, Duration.ZERO, 0, 1, Optional.of(1), 1, 2, Manner.DEAF, false, false, Optional.empty());
        for (int rank = 0; rank < 2; rank++) {
            tasks.add(job.asRank(rank));
            completedNs.put("g-rank" + rank, Long.MAX_VALUE);
            record(
                    "g-rank" + rank,
                    "%d %d start 0 p%2$d 1 GPU-0; %d %2$d step 2"
                            .formatted(seconds(rank * secondStartsAt), rank + 1, seconds(60)));
        }

        assertThat(found()).hasSize(apart ? 1 : 0).allMatch(line -> line.startsWith("HalfStartedGang"));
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
    void onlyAfterAForcedDeletionMayARunStartBeforeTheCheckpoint() {
        task(
                "a",
                Kind.Job,
                Manner.SAVES_AND_EXITS,
                1,
                "10 1 start 0 a1 1 GPU-0; 20 2 start 0 a2 1 GPU-0; 21 1 checkpoint 1; 30 2 step 2");
        assertThat(found()).singleElement().asString().startsWith("LostCheckpoint: a2");

        deleted.add("a");
        assertThat(found()).isEmpty();
    }

    @ParameterizedTest
    @EnumSource(Kind.class)
    void aCompletionBeforeTheLastStepIsFalseEvenIfTheStepFollows(Kind kind) {
        task("a", kind, Manner.DEAF, 1, "10 1 start 0 a 1 GPU-0; 11 1 step 1; 20 1 step 2");

        completedNs.put("a", 21L);
        assertThat(found()).isEmpty();

        completedNs.put("a", 19L);
        assertThat(found()).containsExactly("FalseCompletion: a was reported complete at step 1 of 2");
    }

    @Test
    void aCompletionWithNoRunIsFalse() {
        workload("a", "");
        completedNs.put("a", 5L);

        assertThat(found()).contains("FalseCompletion: a was reported complete at step 0 of 2");
    }

    @Test
    void finishedWorkMustBeReportedComplete() {
        workload("a", "10 1 start 0 a 1 GPU-0; 11 1 step 2; 12 1 exit 0");
        completedNs.clear();

        assertThat(found())
                .containsExactly("Unfinished: a reached step 2 of 2 in 1 runs, but was not reported complete");
    }

    @ParameterizedTest
    @EnumSource(names = {"GpuWorkload", "Job"})
    void finishedWorkMustNotRunAgain(Kind kind) {
        finishesTwice(kind, "");

        assertThat(found()).containsExactly("RepeatedWork: a1 finished step 2, and a2 ran again from step 1");
    }

    @ParameterizedTest
    @CsvSource({
        "5 1 signal 10 8, '', 0",
        "5 1 signal 10 8; 6 1 step 1, '', 0",
        "5 1 signal 10 8; 6 1 checkpoint 0, '', 0",
        "5 1 signal 10 8; 6 1 checkpoint 0; 19 1 step 1, '', 0",
        "5 1 signal 10 8; 6 1 checkpoint 0; 7 1 step 1, '', 1",
        "5 1 signal 10 8; 6 1 checkpoint 0; 7 1 step 1; 19 1 signal 10 8, '', 0",
        "5 1 signal 10 8; 6 1 checkpoint 0; 7 1 step 1, node-0 6 30, 0",
        "5 1 signal 10 8; 6 1 checkpoint 0; 7 1 step 1, node-0 1 4; node-1 6 30; operator 6 30, 1"
    })
    void signalledWorkMayRunAgainUntilItIsSeenToContinue(String lines, String outages, int repeated) {
        finishesTwice(Kind.GpuWorkload, lines);
        down(outages);

        assertThat(found()).hasSize(repeated).allMatch(line -> line.startsWith("RepeatedWork: a1"));
    }

    @ParameterizedTest
    @CsvSource({"false, 4, 1", "false, 19, 0", "true, , 0"})
    void workMayRunAgainIfItEndedUnderARequestThatItHadNotOutlived(boolean leave, Long requested, int repeated) {
        finishesTwice(Kind.GpuWorkload, "5 1 signal 10 8; 6 1 checkpoint 0; 7 1 step 1");
        succeededPods.put(
                "a1",
                new SucceededPod("node-0", leave, Optional.ofNullable(requested).map(ChaosJudgeTest::seconds)));

        assertThat(found()).hasSize(repeated).allMatch(line -> line.startsWith("RepeatedWork: a1"));
    }

    @ParameterizedTest
    @CsvSource({
        "21, '', 1",
        "21, operator 15 25, 1",
        "21, node-0 15 25, 1",
        "21, operator 15 25; node-1 15 25, 1",
        "21, operator 15 25; node-0 15 25, 0",
        "21, api 15 20, 0",
        "21, api 1 10, 1",
        "21, api 30 40, 1",
        "40, operator 15 25; node-0 15 25, 1",
        "40, operator 15 25; node-0 15 25; api 26 39, 0",
        ", operator 15 70; node-0 15 70, 1"
    })
    void aFinishedPodThatIsRemovedMayRunAgainOnlyIfNobodyCouldSeeItsEnd(Long removed, String outages, int repeated) {
        finishesTwice(Kind.GpuWorkload, "");
        Optional.ofNullable(removed).ifPresent(second -> removedNs.put("a1", seconds(second)));
        down(outages);

        assertThat(found()).hasSize(repeated).allMatch(line -> line.startsWith("RepeatedWork: a1"));
    }

    @Test
    void workWhoseEndNeverReachedTheApiServerMayRunAgainUnlessItWasReportedComplete() {
        finishesTwice(Kind.GpuWorkload, "");
        succeededPods.clear();
        assertThat(found()).isEmpty();

        completedNs.put("a", seconds(30));
        assertThat(found()).singleElement().asString().startsWith("RepeatedWork: a1");
    }

    @Test
    void aDrainExcusesOnlyABarePod() {
        task("pod", Kind.Pod, Manner.DEAF, 1, "");
        task("job", Kind.Job, Manner.DEAF, 1, "");
        evicted.addAll(List.of("pod", "job"));

        assertThat(found()).containsExactly("Unfinished: job reached step 0 of 2 in 0 runs");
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
    void anUnmanagedProcessGetsNoSignalAtAll() {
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
    void aGpuIsLeftAsItWasFound(int clockMHz, int limitW, int usedMiB) {
        after = gpu(clockMHz, limitW, usedMiB);

        assertThat(found()).singleElement().asString().startsWith("LeftOver: GPU 0 of node-0");
    }

    @Test
    void aLineThatIsHalfWrittenIsNotRead() {
        assertThat(ProcessRecord.parse("a", "10 1 start 0 a 1 GPU-0\n11 1 step 1\n12 1 st"))
                .extracting(ProcessRecord::lastNs)
                .containsExactly(11L);
    }

    /** The pod a1 starts at second 0 and exits 0 after its last step at second 20. The pod a2 starts at second 60. */
    private void finishesTwice(Kind kind, String linesBetween) {
        String lines = "0 1 start 0 a1 1 GPU-0; " + (linesBetween.isEmpty() ? "" : linesBetween + "; ")
                + "20 1 step 2; 20 1 exit 0; 60 2 start 1 a2 1 GPU-0; 61 2 step 2; 61 2 exit 0";
        task("a", kind, Manner.SAVES_AND_GOES_ON, 1, lines.replaceAll("(^|; )(\\d+)", "$1$2000000000"));
        succeededPods.put("a1", new SucceededPod("node-0", false, Optional.empty()));
    }

    /** Takes outages such as {@code node-0 10 30; operator 15 25}, in seconds. */
    private void down(String text) {
        for (String outage : text.isEmpty() ? new String[0] : text.split("; ")) {
            String[] words = outage.split(" ");
            outages.add(new Outage(
                    words[0].equals("api") ? Outage.API_SERVER : words[0],
                    seconds(Long.parseLong(words[1])),
                    seconds(Long.parseLong(words[2]))));
        }
    }

    private static long seconds(long count) {
        return Duration.ofSeconds(count).toNanos();
    }

    private void workload(String name, String lines) {
        task(name, Kind.GpuWorkload, Manner.SAVES_AND_EXITS, 600, lines);
    }

    private void task(String name, Kind kind, Manner manner, int mib, String lines) {
        tasks.add(new Task(
                name, kind, Duration.ZERO, 0, 1, Optional.of(mib), mib, 2, manner, false, false, Optional.empty()));
        record(name, lines);
        if (lines.contains("step 2")) {
            completedNs.put(name, Long.MAX_VALUE);
        }
    }

    private void record(String name, String lines) {
        runs.addAll(ProcessRecord.parse(name, lines.isEmpty() ? "" : lines.replace("; ", "\n") + "\n"));
    }

    private List<String> found() {
        ClusterHistory history = new ClusterHistory(completedNs, succeededPods, removedNs, deleted, evicted, outages);
        return new ChaosJudge(
                        new Evidence(tasks, runs, history, 7, List.of(gpu(1590, 70, 0)), List.of(after), grants, gates))
                .violations().stream()
                        .map(violation -> violation.kind() + ": " + violation.facts())
                        .toList();
    }

    private static SimulatedGpu gpu(int clockMHz, int limitW, int usedMiB) {
        return new SimulatedGpu(
                "node-0", 0, "GPU-0", "t4", "", 1100, 100, usedMiB, 0, 0, clockMHz, limitW, false, 0, 0, 0, 0, 0,
                List.of());
    }
}
