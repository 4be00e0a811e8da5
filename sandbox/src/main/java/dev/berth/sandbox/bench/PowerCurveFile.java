package dev.berth.sandbox.bench;

import dev.berth.sandbox.packing.CsvRows;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Reads Zeus's measurements by power limit, which hold many curves, or Perseus's by clock, which hold one. */
final class PowerCurveFile {
    private static final List<String> ZEUS = List.of("power_limit", "time_per_epoch", "average_power");
    private static final List<String> PERSEUS = List.of("frequency", "time", "energy");

    private record Sum(double seconds, double joules, int rows) {
        Sum plus(Sum other) {
            return new Sum(seconds + other.seconds, joules + other.joules, rows + other.rows);
        }
    }

    private PowerCurveFile() {}

    static List<PowerCurve> read(Path file) {
        List<CsvRows.Row> rows = CsvRows.read(file, List.of(ZEUS, PERSEUS));
        List<String> names = rows.getFirst().header().names();
        boolean byClock = names.containsAll(PERSEUS);
        List<String> columns = byClock ? PERSEUS : ZEUS;
        // A column with no heading numbers the rows, as pandas writes it.
        List<String> jobColumns = names.stream()
                .filter(name -> !byClock && !name.isEmpty() && !columns.contains(name))
                .toList();
        Map<List<String>, TreeMap<Integer, Sum>> jobs = new LinkedHashMap<>();
        for (CsvRows.Row row : rows) {
            double[] values = columns.stream()
                    .mapToDouble(column -> row.number(column, value -> value > 0 && value < 1e9, "a number above zero"))
                    .toArray();
            jobs.computeIfAbsent(jobColumns.stream().map(row::text).toList(), _ -> new TreeMap<>())
                    .merge(
                            (int) Math.ceil(values[0]),
                            new Sum(values[1], byClock ? values[2] : values[1] * values[2], 1),
                            Sum::plus);
        }
        return jobs.values().stream().map(sums -> curve(sums, byClock)).toList();
    }

    private static PowerCurve curve(Map<Integer, Sum> sums, boolean byClock) {
        TreeMap<Integer, PowerCurve.Point> points = new TreeMap<>();
        sums.forEach((setting, sum) ->
                points.put(setting, new PowerCurve.Point(sum.seconds() / sum.rows(), sum.joules() / sum.seconds())));
        return new PowerCurve(points, byClock);
    }
}
