package dev.berth.sandbox.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SimulationTest {
    private static final int SEEDS = 24;
    private static final int[] FREEZING_SEEDS = {30, 31, 33, 35, 40, 45};

    @Test
    void theFirstSeedsBreakNoRuleAndReachEveryKindOfOccurrence() {
        Set<Occurrence> reached = new ConcurrentSkipListSet<>();
        IntStream.concat(IntStream.rangeClosed(1, SEEDS), IntStream.of(FREEZING_SEEDS))
                .parallel()
                .forEach(seed -> {
                    World world = new Simulation(seed).run();
                    assertThat(world.violations)
                            .withFailMessage(
                                    "Seed %d fails; replay it with make simulate SEEDS=%d%n%s",
                                    seed, seed, explain(world))
                            .isEmpty();
                    reached.addAll(world.occurrences.keySet());
                });
        assertThat(reached).containsExactly(Occurrence.values());
    }

    @Test
    void aSeedReplaysExactlyInThisJvmAndInAnother(@TempDir Path folder) throws Exception {
        String digest = new Simulation(2).run().trace.digest();

        assertThat(new Simulation(3).run().trace.digest()).isNotEqualTo(digest);
        assertThat(new Simulation(2).run().trace.digest()).isEqualTo(digest);
        // Another JVM has other identity hashes, and iterates Set.of and Map.of in another order.
        Process other = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-cp",
                        absoluteClassPath(),
                        SimulationMain.class.getName(),
                        "2")
                .directory(folder.toFile())
                .redirectErrorStream(true)
                .start();
        assertThat(other.getInputStream()).asString(StandardCharsets.UTF_8).contains(digest);
    }

    private static String absoluteClassPath() {
        return Stream.of(System.getProperty("java.class.path").split(File.pathSeparator, -1))
                .map(entry -> Path.of(entry).toAbsolutePath().toString())
                .collect(Collectors.joining(File.pathSeparator));
    }

    /** The first violation, after the lines of the trace that name its subject. */
    private static String explain(World world) {
        return world.violations.stream()
                .limit(1)
                .flatMap(first -> Stream.concat(
                        world.trace
                                .lines()
                                .takeWhile(line -> !line.endsWith(first.toString()))
                                .filter(line -> line.contains(first.subject())),
                        Stream.of(first.toString())))
                .collect(Collectors.joining("\n"));
    }
}
