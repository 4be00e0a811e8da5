package dev.berth.agent.replay;

import static java.util.Objects.requireNonNull;

import dev.berth.request.Text;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;

/** A log's header, and the reading of a line by it. */
final class Layout {
    private static final Pattern ABSENT = Pattern.compile("(?i)|-|\\[.*]|#?N/?A|NaN|null|Not Supported|ERR!");
    private static final Pattern NUMBER = Pattern.compile(
            "\\+?(\\d{1,3}(?:[ ,.']\\d{3})(?= ?(?i:MHz)|$)|\\d*[.,]?\\d+(?:[eE][+-]?\\d+)?|\\d+\\.) ?(\\D*)");
    private static final Pattern GROUPED = Pattern.compile("\\d[ ,.']\\d{3}");
    private static final int LARGEST = 9999;

    private final CSVFormat format;
    private final List<String> header;
    private final Map<Column, List<Integer>> positions = new EnumMap<>(Column.class);
    private final Timestamps timestamps = new Timestamps();

    private Layout(CSVFormat format, List<String> header) {
        this.format = format;
        this.header = header;
        for (Column column : Column.values()) {
            positions.put(column, column.in(header));
        }
    }

    /** Empty if the line names neither utilisation nor power. */
    static Optional<Layout> ofHeader(String line) {
        return Stream.of(',', ';', '\t', '|')
                .map(delimiter -> CSVFormat.DEFAULT
                        .builder()
                        .setDelimiter(delimiter)
                        .setIgnoreSurroundingSpaces(true)
                        .get())
                .flatMap(format -> split(format, line).map(cells -> new Layout(format, cells)).stream())
                .filter(layout -> layout.has(Column.UTILIZATION) || layout.has(Column.POWER))
                .max(Comparator.comparingInt(layout -> layout.header.size()));
    }

    boolean has(Column column) {
        return !requireNonNull(positions.get(column)).isEmpty();
    }

    /** Empty for a blank row, and for the header again. */
    Optional<Row> read(long number, String line, boolean timed) throws LogException {
        List<String> cells =
                split(format, line).orElseThrow(() -> new LogException(number, "a quotation mark is not closed"));
        if (cells.stream().allMatch(String::isEmpty) || cells.equals(header)) {
            return Optional.empty();
        }
        int filled = cells.size();
        while (filled > header.size() && cells.get(filled - 1).isEmpty()) {
            filled--;
        }
        if (filled > header.size()
                || header.subList(filled, header.size()).stream().anyMatch(name -> !name.isEmpty())) {
            throw new LogException(
                    number,
                    "it has %s fields where the header has %s: %s"
                            .formatted(cells.size(), header.size(), Text.quote(line)));
        }
        OptionalDouble index = number(number, cells, Column.INDEX);
        return Optional.of(new Row(
                number,
                timed && has(Column.TIME) ? Optional.of(time(number, cells)) : Optional.empty(),
                index.isPresent() ? OptionalInt.of((int) index.getAsDouble()) : OptionalInt.empty(),
                text(cells, Column.IDENTITY),
                text(cells, Column.NAME),
                new Row.Readings(
                        number(number, cells, Column.UTILIZATION),
                        number(number, cells, Column.POWER),
                        number(number, cells, Column.INSTANT_POWER),
                        number(number, cells, Column.CLOCK))));
    }

    private Duration time(long line, List<String> cells) throws LogException {
        String text = cells.get(requireNonNull(positions.get(Column.TIME)).getFirst());
        return timestamps
                .parse(text)
                .orElseThrow(() -> new LogException(
                        line,
                        "%s is not a time with seconds, such as 2025/01/31 14:05:09.250. If the seconds are lost, give --interval"
                                .formatted(Text.quote(text))));
    }

    private Optional<String> text(List<String> cells, Column column) {
        return requireNonNull(positions.get(column)).stream()
                .map(cells::get)
                .filter(cell -> !ABSENT.matcher(cell).matches())
                .findFirst();
    }

    private OptionalDouble number(long line, List<String> cells, Column column) throws LogException {
        Optional<String> text = text(cells, column);
        if (text.isEmpty()) {
            return OptionalDouble.empty();
        }
        Matcher found = NUMBER.matcher(text.get());
        if (found.matches() && (found.group(2).isEmpty() || found.group(2).equalsIgnoreCase(column.unit))) {
            // A clock is a whole number in the thousands, and no other column reaches them: 1,410 is a clock's
            // grouping.
            boolean grouped =
                    column == Column.CLOCK && GROUPED.matcher(found.group(1)).matches();
            double value = Double.parseDouble(
                    grouped
                            ? found.group(1).replaceAll("\\D", "")
                            : found.group(1).replace(',', '.').replaceAll("[ ']", ""));
            if (value <= (column == Column.UTILIZATION ? 100 : LARGEST)) {
                return OptionalDouble.of(value);
            }
        }
        throw new LogException(
                line,
                "%s is not a value of %s"
                        .formatted(
                                Text.quote(text.get()),
                                Text.quote(header.get(
                                        requireNonNull(positions.get(column)).getFirst()))));
    }

    private static Optional<List<String>> split(CSVFormat format, String line) {
        try (CSVParser parser = CSVParser.parse(line, format)) {
            return Optional.of(parser.stream()
                    .flatMap(CSVRecord::stream)
                    .map(cell -> cell.replaceAll("\\h+", " ").strip())
                    .toList());
        } catch (IOException | UncheckedIOException e) {
            return Optional.empty();
        }
    }
}
