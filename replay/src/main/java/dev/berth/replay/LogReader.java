package dev.berth.replay;

import dev.berth.replay.csv.CsvException;
import dev.berth.replay.csv.CsvHeader;
import dev.berth.replay.csv.CsvReader;
import dev.berth.replay.csv.CsvRow;
import dev.berth.request.Text;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.Arrays;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Reads nvidia-smi's columns from the rows of a log. */
final class LogReader {
    private static final Pattern ABSENT = Pattern.compile("(?i)|-|\\[.*]|#?N/?A|NaN|null|Not Supported|ERR!");
    private static final Set<String> NAMES = Arrays.stream(LogColumn.values())
            .flatMap(column -> column.names.stream())
            .collect(Collectors.toUnmodifiableSet());

    private final CsvReader csv;
    private final boolean timed;
    private final Consumer<String> notes;
    private final Timestamps timestamps = new Timestamps();

    private LogReader(CsvReader csv, boolean timed, Consumer<String> notes) {
        this.csv = csv;
        this.timed = timed;
        this.notes = notes;
    }

    /** Unless {@code timed}, timestamps are not read. */
    static LogReader open(InputStream bytes, boolean timed, Consumer<String> notes) throws IOException {
        CsvReader csv = CsvReader.open(bytes, NAMES)
                .orElseThrow(
                        () -> new CsvException(
                                1,
                                "there is no header that names timestamp, utilization.gpu or power.draw. Record the log with --format=csv, without noheader"));
        Arrays.stream(LogColumn.values())
                .filter(column -> !column.unit.isEmpty())
                .forEach(column -> requireUnit(csv.header(), column));
        return new LogReader(csv, timed && LogColumn.TIME.names.stream().anyMatch(csv.header()::has), notes);
    }

    /** Empty at the end. A log that was stopped in the middle of its last line ends before that line. */
    Optional<LogRow> next() throws IOException {
        try {
            return csv.next().map(this::read);
        } catch (CsvException e) {
            if (!csv.endsAtThisLine()) {
                throw e;
            }
            notes.accept(e.getMessage() + ". It is the last line, and is left out");
            return Optional.empty();
        }
    }

    private static void requireUnit(CsvHeader header, LogColumn column) {
        for (String name : column.names) {
            String unit = header.unit(name);
            if (!unit.isEmpty() && !unit.equalsIgnoreCase(column.unit)) {
                throw new CsvException(
                        "the column %s must be in %s".formatted(Text.quote(header.heading(name)), column.unit));
            }
        }
    }

    private LogRow read(CsvRow row) {
        if (row.isShort()) {
            throw new CsvException(row.line(), "it has fewer fields than the header");
        }
        return new LogRow(
                row.line(),
                timed ? Optional.of(time(row)) : Optional.empty(),
                number(row, LogColumn.INDEX).stream()
                        .mapToInt(index -> (int) index)
                        .findFirst(),
                filled(row, LogColumn.IDENTITY).map(row::text),
                new LogRow.Model(
                        filled(row, LogColumn.NAME).map(row::text),
                        new ModelLimits(limit(row, LogColumn.DEFAULT_POWER_LIMIT), limit(row, LogColumn.TOP_CLOCK)),
                        limit(row, LogColumn.POWER_LIMIT)),
                new LogRow.Readings(
                        number(row, LogColumn.UTILIZATION),
                        number(row, LogColumn.POWER),
                        number(row, LogColumn.INSTANT_POWER),
                        number(row, LogColumn.CLOCK)));
    }

    private Duration time(CsvRow row) {
        String text = row.text(LogColumn.TIME.names.getFirst());
        return timestamps
                .parse(text)
                .orElseThrow(() -> new CsvException(
                        row.line(),
                        "%s is not a time with seconds, such as 2025/01/31 14:05:09.250. If the seconds are lost, give --interval"
                                .formatted(Text.quote(text))));
    }

    /** The first of the column's names under which the row has a value. */
    private Optional<String> filled(CsvRow row, LogColumn column) {
        return column.names.stream()
                .filter(csv.header()::has)
                .filter(name -> !ABSENT.matcher(row.text(name)).matches())
                .findFirst();
    }

    private OptionalDouble number(CsvRow row, LogColumn column) {
        return filled(row, column).stream()
                .mapToDouble(name -> row.number(name, column.unit, column::allows, column.expected()))
                .findFirst();
    }

    private OptionalDouble limit(CsvRow row, LogColumn column) {
        return number(row, column).stream().filter(value -> value > 0).findFirst();
    }
}
