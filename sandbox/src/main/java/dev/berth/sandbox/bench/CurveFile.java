package dev.berth.sandbox.bench;

import dev.berth.request.Text;
import dev.berth.sandbox.SandboxException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;

/** Reads Zeus's measurements by power limit, which hold many curves, or Perseus's by clock, which hold one. */
final class CurveFile {
    private static final List<String> ZEUS = List.of("power_limit", "time_per_epoch", "average_power");
    private static final List<String> PERSEUS = List.of("frequency", "time", "energy");
    private static final CSVFormat FORMAT = CSVFormat.DEFAULT
            .builder()
            .setHeader()
            .setTrim(true)
            .setAllowMissingColumnNames(true)
            .get();

    private record Sum(double seconds, double joules, int rows) {
        Sum plus(Sum other) {
            return new Sum(seconds + other.seconds, joules + other.joules, rows + other.rows);
        }
    }

    private CurveFile() {}

    static List<Curve> read(Path file) {
        try (CSVParser rows = CSVParser.parse(Files.readString(file).replace("\uFEFF", ""), FORMAT)) {
            boolean byClock = rows.getHeaderNames().containsAll(PERSEUS);
            List<String> columns = byClock ? PERSEUS : ZEUS;
            if (!rows.getHeaderNames().containsAll(columns)) {
                throw new SandboxException("%s: the header must name %s, or %s".formatted(file, ZEUS, PERSEUS));
            }
            Map<Map<String, String>, TreeMap<Integer, Sum>> jobs = new LinkedHashMap<>();
            for (CSVRecord row : rows) {
                double[] values = columns.stream()
                        .mapToDouble(column -> positive(row, column, file + ": line " + rows.getCurrentLineNumber()))
                        .toArray();
                Map<String, String> job = row.toMap();
                job.keySet().removeIf(column -> byClock || columns.contains(column));
                jobs.computeIfAbsent(job, _ -> new TreeMap<>())
                        .merge(
                                (int) Math.ceil(values[0]),
                                new Sum(values[1], byClock ? values[2] : values[1] * values[2], 1),
                                Sum::plus);
            }
            if (jobs.isEmpty()) {
                throw new SandboxException(file + ": there is no row below the header");
            }
            return jobs.values().stream().map(sums -> curve(sums, byClock)).toList();
        } catch (IOException | UncheckedIOException | IllegalArgumentException e) {
            throw new SandboxException(file + " cannot be read: " + e, e);
        }
    }

    private static Curve curve(Map<Integer, Sum> sums, boolean byClock) {
        TreeMap<Integer, Curve.Point> points = new TreeMap<>();
        sums.forEach((setting, sum) ->
                points.put(setting, new Curve.Point(sum.seconds() / sum.rows(), sum.joules() / sum.seconds())));
        return new Curve(points, byClock);
    }

    private static double positive(CSVRecord row, String column, String where) {
        String text = row.isSet(column) ? row.get(column) : "";
        double value = text.matches("\\d{1,9}(\\.\\d*)?([eE][+-]?\\d\\d?)?") ? Double.parseDouble(text) : 0;
        if (value <= 0) {
            throw new SandboxException(
                    "%s: %s is %s, not a number above zero".formatted(where, column, Text.quote(text)));
        }
        return value;
    }
}
