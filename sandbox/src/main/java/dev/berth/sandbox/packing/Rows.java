package dev.berth.sandbox.packing;

import dev.berth.request.Text;
import dev.berth.sandbox.SandboxException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;

/** The rows of a CSV file with a header. A message names the file, the line and the column. */
final class Rows {
    record Row(String where, Map<String, String> cells) {
        String text(String column) {
            return cells.getOrDefault(column, "");
        }

        long number(String column, long most) {
            String text = text(column);
            if (!text.matches("\\d{1,12}(\\.0*)?") || new BigDecimal(text).longValue() > most) {
                throw new SandboxException("%s: %s is %s, not a whole number from 0 to %s"
                        .formatted(where, column, Text.quote(text), most));
            }
            return new BigDecimal(text).longValue();
        }
    }

    private Rows() {}

    static List<Row> read(Path file, String... required) {
        try {
            byte[] bytes = Files.readAllBytes(file);
            boolean wide = bytes.length > 1 && (bytes[0] == (byte) 0xff || bytes[0] == (byte) 0xfe);
            String text =
                    new String(bytes, wide ? StandardCharsets.UTF_16 : StandardCharsets.UTF_8).replace("\uFEFF", "");
            for (char delimiter : new char[] {',', ';', '\t'}) {
                Optional<List<Row>> rows = parse(file, text, delimiter, List.of(required));
                if (rows.isPresent()) {
                    return rows.get();
                }
            }
        } catch (IOException | UncheckedIOException e) {
            throw new SandboxException(file + " cannot be read: " + e, e);
        }
        throw new SandboxException(
                file + " needs a header with " + String.join(", ", required) + ", and rows below it");
    }

    private static Optional<List<Row>> parse(Path file, String text, char delimiter, List<String> required)
            throws IOException {
        List<String> header = List.of();
        List<Row> rows = new ArrayList<>();
        try (CSVParser parser = CSVParser.parse(
                text,
                CSVFormat.DEFAULT
                        .builder()
                        .setDelimiter(delimiter)
                        .setTrim(true)
                        .setIgnoreSurroundingSpaces(true)
                        .setTrailingData(true)
                        .get())) {
            for (CSVRecord record : parser) {
                if (!header.containsAll(required)) {
                    header = record.stream()
                            .map(name -> name.toLowerCase(Locale.ROOT))
                            .toList();
                } else if (!record.stream().allMatch(String::isEmpty)) {
                    Map<String, String> cells = new HashMap<>();
                    for (int i = 0; i < Math.min(header.size(), record.size()); i++) {
                        cells.put(header.get(i), record.get(i));
                    }
                    rows.add(new Row(file + ", line " + parser.getCurrentLineNumber(), cells));
                }
            }
        }
        return Optional.of(rows).filter(_ -> !rows.isEmpty());
    }
}
