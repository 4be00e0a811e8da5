package dev.berth.request;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Durations as Kubernetes writes them: {@code 500ms}, {@code 30s}, {@code 1m30s}. */
public final class Durations {
    private static final Pattern PART = Pattern.compile("(\\d{1,6}(?:\\.\\d{1,3})?)\\s*(ms|s|m|h)\\s*");

    private Durations() {}

    public static Duration parse(String text) {
        String tidy = Text.tidy(text).toLowerCase(Locale.ROOT);
        if (tidy.equals("0")) {
            return Duration.ZERO;
        }
        if (tidy.matches("\\d{1,6}")) {
            throw new InvalidValueException("has no unit; did you mean " + tidy + "s?");
        }
        Matcher part = PART.matcher(tidy);
        long millis = 0;
        do {
            if (tidy.length() > 40 || !part.lookingAt()) {
                throw new InvalidValueException("is not a duration; write one such as 30s, 2m or 1m30s");
            }
            millis += new BigDecimal(part.group(1))
                    .multiply(BigDecimal.valueOf(millisPer(part.group(2))))
                    .longValue();
            part.region(part.end(), tidy.length());
        } while (part.regionStart() < tidy.length());
        return Duration.ofMillis(millis);
    }

    public static String format(Duration duration) {
        return duration.toMillisPart() == 0 ? duration.toSeconds() + "s" : duration.toMillis() + "ms";
    }

    private static long millisPer(String unit) {
        return switch (unit) {
            case "h" -> 3_600_000;
            case "m" -> 60_000;
            case "s" -> 1_000;
            default -> 1;
        };
    }
}
