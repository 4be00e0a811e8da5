package dev.berth.cli.doctor;

import dev.berth.cli.text.Colour;
import dev.berth.cli.text.Figures;
import dev.berth.cli.text.Line;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The result of one check.
 *
 * @param mend how to fix the problem
 */
record CheckResult(
        Level level, String check, String detail, @Nullable String mend) {
    enum Level {
        ok(Colour.GREEN),
        warn(Colour.YELLOW),
        fail(Colour.RED),
        /** It could not be checked. */
        skip(Colour.DIM);

        private final Colour colour;

        Level(Colour colour) {
            this.colour = colour;
        }
    }

    static CheckResult ok(String check, String detail) {
        return new CheckResult(Level.ok, check, detail, null);
    }

    static CheckResult warn(String check, String detail, String mend) {
        return new CheckResult(Level.warn, check, detail, mend);
    }

    static CheckResult fail(String check, String detail, String mend) {
        return new CheckResult(Level.fail, check, detail, mend);
    }

    static CheckResult skip(String check, String detail) {
        return new CheckResult(Level.skip, check, detail, null);
    }

    List<Line> lines() {
        Line first = Line.of("%-6s".formatted(level), level.colour).plus(check + ": " + detail);
        return mend == null ? List.of(first) : List.of(first, Line.of("      To fix: " + mend));
    }

    static String summary(List<CheckResult> findings) {
        Function<Level, Long> count = level ->
                findings.stream().filter(finding -> finding.level() == level).count();
        return "%s passed, %s, %s failed, %s not checked."
                .formatted(
                        count.apply(Level.ok),
                        Figures.count(count.apply(Level.warn), "warning"),
                        count.apply(Level.fail),
                        count.apply(Level.skip));
    }
}
