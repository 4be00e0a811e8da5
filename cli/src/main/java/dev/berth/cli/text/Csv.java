package dev.berth.cli.text;

import java.math.BigDecimal;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Writes CSV that follows RFC 4180 and is safe to open in a spreadsheet. */
public final class Csv {
    private static final Pattern FORMULA = Pattern.compile("\\s*[=+@-]");
    private static final Pattern NEEDS_QUOTES = Pattern.compile("[\",;]");

    private Csv() {}

    /** Numbers are written as they are, null as an empty field, and anything else as text. */
    public static String row(List<? extends @Nullable Object> fields) {
        return fields.stream().map(Csv::field).collect(Collectors.joining(",", "", "\n"));
    }

    private static String field(@Nullable Object value) {
        if (value == null || value instanceof Number) {
            return value instanceof BigDecimal exact ? exact.toPlainString() : Objects.toString(value, "");
        }
        String text = Line.of(value.toString()).toString();
        // A spreadsheet would run these as formulas.
        String inert = FORMULA.matcher(text).lookingAt() ? "'" + text : text;
        return NEEDS_QUOTES.matcher(inert).find() ? '"' + inert.replace("\"", "\"\"") + '"' : inert;
    }
}
