package dev.berth.sandbox.simulation;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Runs one seed or a range of them, as {@code make simulate} does. */
final class SimulationMain {
    private static final Path TRACES = Path.of("target", "simulation");

    private SimulationMain() {}

    /** Takes {@code 7} or {@code 1-1000}. The trace of a failed seed, or of a single one, is written to a file. */
    public static void main(String[] args) throws IOException {
        if (args.length != 1 || !args[0].matches("\\d{1,15}(-\\d{1,15})?")) {
            System.err.println("Name one seed or a range, as in: make simulate SEEDS=1-1000");
            System.exit(2);
        }
        List<Long> ends =
                Stream.of(args[0].split("-", -1)).map(Long::valueOf).sorted().toList();
        Map<Violation.Rule, Integer> seedsByRule = new EnumMap<>(Violation.Rule.class);
        Map<Occurrence, Integer> occurrences = new EnumMap<>(Occurrence.class);
        long seeds = ends.getLast() - ends.getFirst() + 1;
        int failed = 0;
        long start = System.nanoTime();
        for (long seed = ends.getFirst(); seed <= ends.getLast(); seed++) {
            World world = new Simulation(seed).run();
            world.occurrences.forEach((occurrence, count) -> occurrences.merge(occurrence, count, Integer::sum));
            world.violations.stream()
                    .map(Violation::rule)
                    .distinct()
                    .forEach(rule -> seedsByRule.merge(rule, 1, Integer::sum));
            failed += world.violations.isEmpty() ? 0 : 1;
            if (!world.violations.isEmpty() || seeds == 1) {
                Path file = Files.createDirectories(TRACES).resolve(seed + ".log");
                Files.write(file, world.trace.lines().toList());
                System.out.printf("Seed %d has the digest %s and the trace %s%n", seed, world.trace.digest(), file);
                world.violations.forEach(violation -> System.out.println("  " + violation));
            }
        }
        System.out.println("What happened: " + occurrences);
        System.out.printf(
                "%d of %d seeds passed, in %d ms each. %s%n",
                seeds - failed,
                seeds,
                (System.nanoTime() - start) / 1_000_000 / seeds,
                failed == 0 ? "" : "Seeds that broke each rule: " + seedsByRule);
        System.exit(failed == 0 ? 0 : 1);
    }
}
