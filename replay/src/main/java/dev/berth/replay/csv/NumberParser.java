package dev.berth.replay.csv;

import dev.berth.request.InvalidValueException;
import java.math.BigDecimal;
import java.util.List;
import java.util.Optional;
import java.util.function.DoublePredicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Reads one file's numbers, in which a comma or a point may be the decimal mark or may group thousands. */
final class NumberParser {
    private static final Notation POINT = new Notation('.', ',');
    private static final Notation COMMA = new Notation(',', '.');
    private static final Pattern UNIT = Pattern.compile(" ?[%\\p{L}]+$");

    private record Notation(char decimalMark, char groupMark, Pattern pattern) {
        Notation(char decimalMark, char groupMark) {
            this(
                    decimalMark,
                    groupMark,
                    Pattern.compile(
                            "\\+?(?=[.,]?\\d)([1-9]\\d{0,2}([%s '’]\\d{3}){1,5}|\\d{0,20})([%s]\\d{0,30})?([eE][+-]?\\d{1,3})?"
                                    .formatted(groupMark, decimalMark)));
        }

        Optional<Double> read(String text) {
            if (!pattern.matcher(text).matches()) {
                return Optional.empty();
            }
            String plain = text.replaceAll("[" + groupMark + " '’]", "").replace(decimalMark, '.');
            return Optional.of(new BigDecimal(plain).doubleValue());
        }
    }

    private final Optional<Notation> usual;

    private NumberParser(Optional<Notation> usual) {
        this.usual = usual;
    }

    /** Takes the file's notation from those of its first cells that only one notation can read. */
    static NumberParser of(char delimiter, List<String> firstCells) {
        List<Notation> seen = firstCells.stream()
                .map(cell -> UNIT.matcher(cell).replaceFirst(""))
                .map(cell -> Stream.of(POINT, COMMA)
                        .filter(notation -> notation.read(cell).isPresent())
                        .toList())
                .filter(possible -> possible.size() == 1)
                .map(List::getFirst)
                .distinct()
                .toList();
        if (seen.isEmpty() && delimiter == ',') {
            return new NumberParser(Optional.of(POINT));
        }
        return new NumberParser(seen.size() == 1 ? Optional.of(seen.getFirst()) : Optional.empty());
    }

    /**
     * Reads a number that is not negative.
     *
     * @return empty if no notation gives a valid value
     * @throws InvalidValueException if the notations give two valid values, and the file does not show which it uses
     */
    Optional<Double> parse(String text, DoublePredicate valid) {
        Optional<Double> usualValue = usual.flatMap(notation -> notation.read(text));
        if (usualValue.isPresent()) {
            return usualValue.filter(valid::test);
        }
        List<Double> values = Stream.of(POINT, COMMA)
                .flatMap(notation -> notation.read(text).stream())
                .filter(valid::test)
                .distinct()
                .sorted()
                .toList();
        if (values.size() > 1) {
            throw new InvalidValueException(
                    "is ambiguous: it could be %s or %.0f. Save the file with commas between the fields and decimal points"
                            .formatted(values.getFirst(), values.getLast()));
        }
        return values.stream().findFirst();
    }
}
