package dev.berth.replay.csv;

import dev.berth.request.InvalidValueException;
import dev.berth.request.Text;
import java.util.List;
import java.util.function.DoublePredicate;

/** One row below the header. */
public final class CsvRow {
    private final long line;
    private final List<String> cells;
    private final CsvHeader header;
    private final NumberParser numbers;

    CsvRow(long line, List<String> cells, CsvHeader header, NumberParser numbers) {
        this.line = line;
        this.cells = cells;
        this.header = header;
        this.numbers = numbers;
    }

    /** The line on which the row begins. */
    public long line() {
        return line;
    }

    /** Whether the row ends before the last column that has a heading. */
    public boolean isShort() {
        return header.headings().stream().skip(cells.size()).anyMatch(heading -> !heading.isEmpty());
    }

    /** An empty string if the row or the file has no such column. */
    public String text(String column) {
        List<String> values = header.positions(column).stream()
                .map(at -> at < cells.size() ? cells.get(at) : "")
                .distinct()
                .toList();
        if (values.size() > 1) {
            throw new CsvException(
                    line,
                    "%s is ambiguous, because several columns have that name and their values differ. Keep only one"
                            .formatted(Text.quote(header.heading(column))));
        }
        return values.isEmpty() ? "" : values.getFirst();
    }

    /**
     * Reads a number that is not negative.
     *
     * @param unit may follow the number
     * @param expected says in a message which values are valid
     */
    public double number(String column, String unit, DoublePredicate valid, String expected) {
        String text = text(column);
        int end = text.length() - unit.length();
        String digits = text.regionMatches(true, end, unit, 0, unit.length()) ? text.substring(0, end) : text;
        try {
            return numbers.parse(digits.strip(), valid)
                    .orElseThrow(() -> new InvalidValueException("is not " + expected));
        } catch (InvalidValueException e) {
            throw new CsvException(line, e.about(Text.line(header.heading(column), 80), text));
        }
    }
}
