package dev.berth.sandbox.fairshare;

import dev.berth.request.RequestParser;
import dev.berth.request.Text;
import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.bench.ResultOption;
import dev.berth.sandbox.packing.CsvRows;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeParseException;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "fairshare",
        description =
                "Play a trace of several tenants through the scheduler, with each tenant's GPUs as its guarantee.")
public final class FairShareCommand implements Runnable {
    private static final int MOST_GPUS = 100_000;
    private static final long LONGEST_SECONDS = 999_999_999;

    @Option(
            names = "--jobs",
            required = true,
            paramLabel = "FILE",
            description = "CSV with timestamp, duration in seconds, num_gpus, and the tenant as cluster.")
    Path jobs = Path.of("");

    @Option(
            names = "--tenants",
            required = true,
            paramLabel = "FILE",
            description = "CSV with the tenant as vc, and node num.")
    Path tenants = Path.of("");

    @Option(
            names = "--gpus-per-node",
            paramLabel = "N",
            description =
                    "The GPUs that a tenant gets for each of its listed nodes (default: ${DEFAULT-VALUE}). They are pooled in nodes of 8.")
    int gpusPerNode = 2;

    @Mixin
    ResultOption output;

    @Override
    public void run() {
        SandboxException.requireRange("--gpus-per-node", gpusPerNode, RequestParser.MAX_GPUS);
        Map<String, Integer> guarantees = new TreeMap<>();
        for (CsvRows.Row row : CsvRows.read(tenants, "vc", "node_num")) {
            if (row.text("vc").isEmpty()
                    || guarantees.put(row.text("vc"), (int) row.number("node_num", MOST_GPUS) * gpusPerNode) != null) {
                throw new SandboxException(
                        tenants + ": the tenant " + Text.quote(row.text("vc")) + " is empty, or is listed twice");
            }
        }
        if (guarantees.values().stream().mapToLong(Integer::longValue).sum() > MOST_GPUS) {
            throw new SandboxException(tenants + " gives the tenants more than " + MOST_GPUS + " GPUs");
        }
        List<CsvRows.Row> rows = CsvRows.read(jobs, "timestamp", "duration", "num_gpus", "cluster");
        List<TraceJob> played = IntStream.range(0, rows.size())
                .mapToObj(index -> job("job-%07d".formatted(index), rows.get(index)))
                .filter(job -> job.gpus() > 0 && job.gpus() <= guarantees.getOrDefault(job.tenant(), 0))
                .sorted(Comparator.comparingLong(TraceJob::arrival))
                .toList();
        if (played.isEmpty()) {
            throw new SandboxException(jobs + " has no job that fits in the GPUs of a listed tenant");
        }
        System.err.printf(
                "[bench] %d jobs; %d more need no GPU, have no listed tenant or exceed its GPUs%n",
                played.size(), rows.size() - played.size());
        output.print(FairShareReplay.of(played, guarantees));
    }

    private TraceJob job(String name, CsvRows.Row row) {
        String time = row.text("timestamp");
        try {
            return new TraceJob(
                    name,
                    row.text("cluster"),
                    (int) row.number("num_gpus", MOST_GPUS),
                    LocalDateTime.parse(time.replace(' ', 'T')).toEpochSecond(ZoneOffset.UTC),
                    Math.max(
                            1,
                            Math.round(
                                    row.number("duration", value -> value <= LONGEST_SECONDS, "a number of seconds"))));
        } catch (DateTimeParseException e) {
            throw new SandboxException(
                    jobs + ": the timestamp " + Text.quote(time) + " is not a time such as 2017-10-09 07:01:55", e);
        }
    }
}
