package dev.berth.sandbox.packing;

import dev.berth.replay.csv.CsvException;
import dev.berth.replay.csv.CsvHeader;
import dev.berth.replay.csv.CsvReader;
import dev.berth.replay.csv.CsvRow;
import dev.berth.sandbox.SandboxException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.DoublePredicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** The rows of a CSV file with a header. A message names the file, the line and the column. */
public final class CsvRows {
    public record Row(Path file, CsvHeader header, CsvRow cells) {
        public String text(String column) {
            return naming(file, () -> cells.text(column));
        }

        public long number(String column, long most) {
            return (long) number(
                    column, value -> value == Math.rint(value) && value <= most, "a whole number from 0 to " + most);
        }

        public double number(String column, DoublePredicate valid, String expected) {
            return naming(file, () -> cells.number(column, "", valid, expected));
        }
    }

    private CsvRows() {}

    public static List<Row> read(Path file, String... required) {
        return read(file, List.of(List.of(required)));
    }

    /** The file must have a row, and all the columns of one of the layouts. */
    public static List<Row> read(Path file, List<List<String>> layouts) {
        List<Row> rows = naming(file, () -> rows(file, layouts));
        if (rows.isEmpty()) {
            throw new SandboxException("%s needs a header with %s, and rows below it"
                    .formatted(
                            file,
                            layouts.stream()
                                    .map(layout -> String.join(", ", layout))
                                    .collect(Collectors.joining(" or with "))));
        }
        return rows;
    }

    private static List<Row> rows(Path file, List<List<String>> layouts) {
        Set<String> known = layouts.stream().flatMap(List::stream).collect(Collectors.toSet());
        try (InputStream bytes = Files.newInputStream(file)) {
            Optional<CsvReader> reader = CsvReader.open(bytes, known)
                    .filter(found -> layouts.stream().anyMatch(found.header().names()::containsAll));
            List<Row> rows = new ArrayList<>();
            if (reader.isPresent()) {
                CsvReader csv = reader.get();
                for (Optional<CsvRow> row = csv.next(); row.isPresent(); row = csv.next()) {
                    rows.add(new Row(file, csv.header(), row.get()));
                }
            }
            return rows;
        } catch (IOException e) {
            throw new SandboxException(file + " cannot be read: " + e, e);
        }
    }

    private static <T> T naming(Path file, Supplier<T> reading) {
        try {
            return reading.get();
        } catch (CsvException e) {
            throw new SandboxException(file + ": " + e.getMessage(), e);
        }
    }
}
