package dev.berth.sandbox.bench;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.ClusterGpuUsage;
import dev.berth.api.ClusterGpuUsageSpec;
import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.home.Install;
import dev.berth.sandbox.home.JsonFiles;
import dev.berth.sandbox.process.CommandResult;
import dev.berth.usage.Price;
import dev.berth.usage.UsageAmounts;
import dev.berth.usage.UsageKey;
import dev.berth.usage.UsageTable;
import dev.berth.usage.VramPeak;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import java.io.IOException;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "usage", description = "Time kubectl berth usage over 13 months of records, in a sandbox of its own.")
public final class UsageBenchCommand implements Callable<Integer> {
    private static final int MOST_NAMESPACES = 1000;
    private static final int MOST_WORKLOADS = 10;
    private static final int SAMPLES = 5;
    private static final Price PRICE = new Price(2.5, 0.12, "USD");

    @Option(
            names = "--namespaces",
            paramLabel = "N",
            description = "Namespaces with usage on every day (default: ${DEFAULT-VALUE}).")
    int namespaces = 200;

    @Option(
            names = "--workloads",
            paramLabel = "N",
            description = "Workloads of each namespace on each day (default: ${DEFAULT-VALUE}).")
    int workloads = 3;

    @Mixin
    ResultOption output;

    record Result(int days, long recordBytes, double p50Ms, double maxMs) {}

    @Override
    public Integer call() throws IOException {
        SandboxException.requireRange("--namespaces", namespaces, MOST_NAMESPACES);
        SandboxException.requireRange("--workloads", workloads, MOST_WORKLOADS);
        LocalDate today = LocalDate.now(ZoneOffset.UTC);
        List<LocalDate> days = today.minusMonths(13).datesUntil(today).toList();
        try (TemporarySandbox sandbox = new TemporarySandbox()) {
            Random random = new Random(1);
            long bytes = 0;
            for (LocalDate day : days) {
                String rows = rowsOf(day, random);
                sandbox.client().resource(record(day, rows)).create();
                bytes += rows.length();
            }
            List<String> command = List.of(
                    Install.current().program("kubectl-berth"),
                    "usage",
                    "--kubeconfig=" + sandbox.dir().kubeconfig(),
                    "--from=" + days.getFirst(),
                    "--to=" + days.getLast(),
                    "--output=json");
            Timings timings = Timings.of(
                    Stream.generate(() -> millisOf(command)).limit(SAMPLES).toList());
            output.print(new Result(days.size(), bytes, timings.p50Ms(), timings.maxMs()));
        }
        return 0;
    }

    private double millisOf(List<String> command) {
        long start = System.nanoTime();
        String report = CommandResult.of(command).orThrow();
        double millis = (System.nanoTime() - start) / 1e6;
        int rows = JsonFiles.parse(report, JsonNode.class).path("rows").size();
        if (rows != namespaces) {
            throw new SandboxException("The report has " + rows + " rows for " + namespaces + " namespaces");
        }
        return millis;
    }

    private String rowsOf(LocalDate day, Random random) {
        UsageTable table = new UsageTable();
        for (int i = 0; i < namespaces * workloads; i++) {
            table.add(
                    new UsageKey(
                            "team-" + i % namespaces,
                            "queue-" + i % namespaces % 20,
                            "NVIDIA H100 80GB HBM3",
                            "Job/train-" + day + "-" + i,
                            PRICE.text()),
                    new UsageAmounts(0.5, 0.1, 40_960, 20_000, 300, 3.5e-5)
                            .withVram(VramPeak.of(40_960, 24_000, 81_000))
                            .times(random.nextInt(60, 86_400)));
        }
        return table.text();
    }

    private static ClusterGpuUsage record(LocalDate day, String rows) {
        ClusterGpuUsage usage = new ClusterGpuUsage();
        usage.setMetadata(new ObjectMetaBuilder()
                .withName(day.toString())
                .addToLabels(ClusterGpuUsage.LAST_DAY_LABEL, day.format(DateTimeFormatter.BASIC_ISO_DATE))
                .build());
        usage.setSpec(new ClusterGpuUsageSpec(rows, Map.of(), List.of()));
        return usage;
    }
}
