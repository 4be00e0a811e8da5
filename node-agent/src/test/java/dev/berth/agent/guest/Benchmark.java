package dev.berth.agent.guest;

import static dev.berth.agent.guest.Checks.between;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.agent.guest.Guest.Pod;
import dev.berth.api.PowerPolicySpec.CpuScheduler;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.LongSupplier;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A training job beside four busy pods, under each CPU scheduler. docs/performance.md has the method. */
record Benchmark(Guest guest, BenchNode node) {
    private static final int BUSY_PODS = 4;
    private static final int SETTLING_S = 10;
    private static final int MEASURED_S = 30;

    private record Training(double batchesPerS, double p99WakeUpMs, double othersPercent) {}

    private record Column(Training training, double otherWorkPerS, double switchMicros) {}

    public static void main(String[] arguments) {
        try (Guest guest = new Guest()) {
            guest.becomePod();
            // Before the agent starts, or its own work would lower the bar.
            Training alone = measure(guest.start(guest.pod(100), "train"));
            guest.clear();
            try (BenchNode node = new BenchNode()) {
                new Benchmark(guest, node).run(alone);
            }
        }
    }

    private void run(Training alone) {
        Guest.say("Warming up");
        train(CpuScheduler.Weights, 0);
        Map<CpuScheduler, Column> columns = new EnumMap<>(CpuScheduler.class);
        for (CpuScheduler scheduler : CpuScheduler.values()) {
            columns.put(scheduler, new Column(train(scheduler, BUSY_PODS), otherWork(), switchMicros()));
            assertThat(node.reason()).isEqualTo(scheduler.name());
        }
        Column usual = columns.get(CpuScheduler.Default);
        Column weights = columns.get(CpuScheduler.Weights);
        Column schedExt = columns.get(CpuScheduler.SchedExt);
        ToDoubleFunction<Column> ofAlone = column -> 100 * column.training().batchesPerS() / alone.batchesPerS();
        // With no GPU pod both are the kernel's own scheduler, and the better run is the bar.
        double usualWorkPerS = Math.max(usual.otherWorkPerS(), weights.otherWorkPerS());
        ToDoubleFunction<Column> otherWork = column -> 100 * column.otherWorkPerS() / usualWorkPerS;

        Guest.say(
                "%nLinux %s, emulated. Alone: %.1f batches/s, p99 wake-up %.2f ms.%n",
                System.getProperty("os.version"), alone.batchesPerS(), alone.p99WakeUpMs());
        Guest.say("| | Default | Weights | SchedExt |%n|---|---|---|---|");
        row("Batches/s", "%.1f", columns, column -> column.training().batchesPerS());
        row("Of the job alone", "%.1f%%", columns, ofAlone);
        row("p99 wake-up", "%.2f ms", columns, column -> column.training().p99WakeUpMs());
        row(
                "CPU left to the busy pods",
                "%.1f%%",
                columns,
                column -> column.training().othersPercent());
        row("Other work done, with no GPU pod", "%.1f%%", columns, otherWork);
        row("Context switch through a pipe", "%.0f us", columns, Column::switchMicros);

        Guest.say("%nTargets:");
        between("Weights, percent of the job alone", ofAlone.applyAsDouble(weights), 95, 105);
        between("SchedExt, percent of the job alone", ofAlone.applyAsDouble(schedExt), 95, 105);
        between(
                "SchedExt's p99 over Weights'",
                schedExt.training().p99WakeUpMs() / weights.training().p99WakeUpMs(),
                0,
                0.25);
        between("other work under SchedExt, percent", otherWork.applyAsDouble(schedExt), 97, 110);
    }

    private Training train(CpuScheduler scheduler, int busyPods) {
        node.use(scheduler);
        Pod[] busy = Stream.generate(() -> guest.pod(100)).limit(busyPods).toArray(Pod[]::new);
        Stream.of(busy).forEach(pod -> guest.start(pod, "spin"));
        Pod pod = guest.pod(100);
        Load job = guest.start(pod, "train");
        node.use(scheduler, pod, job);
        Training training = measure(job, busy);
        Guest.say("%s, %d busy pods: %s; detected %s", scheduler, busyPods, training, node.phases(pod));
        node.use(scheduler);
        guest.clear();
        return training;
    }

    private static Training measure(Load job, Pod... busy) {
        Guest.sleep(SETTLING_S);
        long othersMicros = Arrays.stream(Usage.micros(busy)).sum();
        long wakeUps = job.wakeUps();
        double batchesPerS = rate(job::steps, MEASURED_S);
        double othersPercent = (Arrays.stream(Usage.micros(busy)).sum() - othersMicros) / 1e4 / MEASURED_S;
        return new Training(batchesPerS, job.wakeUpMs(wakeUps, 99), othersPercent);
    }

    /** Three busy loops, and a pod whose threads hand over to one another every millisecond. */
    private double otherWork() {
        List<Load> loads = Stream.of("spin", "spin", "spin", "relay")
                .map(kind -> guest.start(guest.pod(100), kind))
                .toList();
        return settledRate(() -> loads.stream().mapToLong(Load::work).sum(), 10);
    }

    private double switchMicros() {
        return 1e6 / settledRate(guest.start(guest.pod(100), "pingpong")::steps, 4);
    }

    private double settledRate(LongSupplier counter, int seconds) {
        Guest.sleep(2);
        double rate = rate(counter, seconds);
        guest.clear();
        return rate;
    }

    private static double rate(LongSupplier counter, int seconds) {
        long before = counter.getAsLong();
        long start = System.nanoTime();
        Guest.sleep(seconds);
        return (counter.getAsLong() - before) * 1e9 / (System.nanoTime() - start);
    }

    private static void row(
            String name, String format, Map<CpuScheduler, Column> columns, ToDoubleFunction<Column> cell) {
        Guest.say(
                "| %s | %s |",
                name,
                columns.values().stream()
                        .map(column -> String.format(Locale.ROOT, format, cell.applyAsDouble(column)))
                        .collect(Collectors.joining(" | ")));
    }
}
