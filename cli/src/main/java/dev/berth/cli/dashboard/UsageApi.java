package dev.berth.cli.dashboard;

import dev.berth.cli.model.CliException;
import dev.berth.cli.usage.DateRange;
import dev.berth.cli.usage.Grouping;
import dev.berth.cli.usage.UsageReader;
import dev.berth.cli.usage.UsageRecords;
import dev.berth.cli.usage.UsageReport;
import dev.berth.cli.usage.WasteReport;
import java.time.InstantSource;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The reports of {@code usage} and {@code waste}, for the parameters {@code from}, {@code to} and {@code by}. */
final class UsageApi {
    private static final int CHARTED_ROWS = 7;
    private static final int MOST_WASTE_ROWS = 100;

    /** {@code waste} is the head of a list of {@code wasteCount} rows. */
    record Overview(
            UsageReport report, List<String> charted, List<Day> days, List<WasteReport.Row> waste, int wasteCount) {}

    /** It has only the charted rows and the unallocated one. The total includes all. */
    record Day(String day, List<UsageReport.Row> rows, UsageReport.Row total) {}

    private final UsageReader reader;
    private final Optional<String> namespace;
    private final InstantSource clock;

    UsageApi(UsageReader reader, Optional<String> namespace, InstantSource clock) {
        this.reader = reader;
        this.namespace = namespace;
        this.clock = clock;
    }

    Response overview(Map<String, String> query) {
        Grouping by = grouping(query);
        UsageRecords records = read(query);
        UsageReport report = records.report(by);
        List<String> charted = report.rows().stream()
                .map(UsageReport.Row::name)
                .filter(name -> !name.equals(Grouping.UNALLOCATED))
                .limit(CHARTED_ROWS)
                .toList();
        List<Day> days = records.daily(by).stream()
                .map(day -> new Day(
                        day.from(),
                        day.rows().stream()
                                .filter(row -> charted.contains(row.name())
                                        || row.name().equals(Grouping.UNALLOCATED))
                                .toList(),
                        day.total()))
                .toList();
        List<WasteReport.Row> waste = records.waste().rows();
        return Response.json(new Overview(
                report, charted, days, waste.stream().limit(MOST_WASTE_ROWS).toList(), waste.size()));
    }

    Response usageCsv(Map<String, String> query) {
        Grouping by = grouping(query);
        return Response.csv(read(query).report(by).csv());
    }

    Response wasteCsv(Map<String, String> query) {
        return Response.csv(read(query).waste().csv());
    }

    private UsageRecords read(Map<String, String> query) {
        LocalDate today = LocalDate.ofInstant(clock.instant(), ZoneOffset.UTC);
        return reader.read(
                DateRange.parse(Optional.ofNullable(query.get("from")), Optional.ofNullable(query.get("to")), today),
                namespace);
    }

    private static Grouping grouping(Map<String, String> query) {
        String name = query.getOrDefault("by", Grouping.namespace.name());
        return Stream.of(Grouping.values())
                .filter(each -> each.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new CliException("usage is grouped by namespace, queue, workload or model"));
    }
}
