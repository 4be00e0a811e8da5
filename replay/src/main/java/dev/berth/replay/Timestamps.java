package dev.berth.replay;

import java.time.DateTimeException;
import java.time.Duration;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads a log's timestamps, as nvidia-smi writes them and as spreadsheets save them. */
final class Timestamps {
    private static final Pattern CLOCK = Pattern.compile(
            "(?i)(.*?)[ T,]*(?<![\\d:])(\\d{1,2}):(\\d\\d):(\\d\\d(?:[.,]\\d{1,9})?) ?([AP]M)? ?(Z|[+-]\\d\\d:?\\d\\d)?");
    private static final Pattern YEAR_FIRST = Pattern.compile("(\\d{4})[/.-](\\d\\d?)[/.-](\\d\\d?)");
    private static final Pattern OTHER_DATE =
            Pattern.compile("|\\d\\d?[/.-]\\d\\d?[/.-]\\d{2,4}|[\\p{L}\\d ,.-]*\\p{L}{3}[\\p{L}\\d ,.-]*\\d");

    /** Excel shows a time with milliseconds as minutes and seconds, and saves what it shows. */
    private static final Pattern MINUTES = Pattern.compile("([0-5]?\\d):([0-5]\\d[.,]\\d{1,9})");

    private static final Pattern SERIAL_DAY = Pattern.compile("\\d{5}[.,]\\d{6,}");
    private static final Pattern UNIX = Pattern.compile("\\d{10}([.,]\\d+)?");
    private static final int SERIAL_DAY_OF_1970 = 25_569;

    private Duration last = Duration.ZERO;
    private Duration turns = Duration.ZERO;

    Optional<Duration> parse(String text) {
        Matcher clock = CLOCK.matcher(text);
        if (clock.matches()) {
            return dated(clock);
        }
        Matcher minutes = MINUTES.matcher(text);
        if (minutes.matches()) {
            return Optional.of(unwrapped(
                    seconds(minutes.group(2)).plusMinutes(Long.parseLong(minutes.group(1))), Duration.ofHours(1)));
        }
        if (SERIAL_DAY.matcher(text).matches()) {
            return Optional.of(Duration.ofMillis(
                    Math.round((Double.parseDouble(text.replace(',', '.')) - SERIAL_DAY_OF_1970) * 86_400_000)));
        }
        return UNIX.matcher(text).matches() ? Optional.of(seconds(text)) : Optional.empty();
    }

    private Optional<Duration> dated(Matcher clock) {
        int hour = Integer.parseInt(clock.group(2));
        int minute = Integer.parseInt(clock.group(3));
        Duration second = seconds(clock.group(4));
        if (hour > 23 || minute > 59 || second.toSeconds() > 60) {
            return Optional.empty();
        }
        if (clock.group(5) != null) {
            hour = hour % 12 + (clock.group(5).equalsIgnoreCase("PM") ? 12 : 0);
        }
        Duration time = second.plusHours(hour).plusMinutes(minute);
        Matcher date = YEAR_FIRST.matcher(clock.group(1));
        if (!date.matches()) {
            // Only differences count, so whether the day or the month comes first need not be guessed.
            return OTHER_DATE.matcher(clock.group(1)).matches()
                    ? Optional.of(unwrapped(time, Duration.ofDays(1)))
                    : Optional.empty();
        }
        try {
            LocalDate day = LocalDate.of(
                    Integer.parseInt(date.group(1)), Integer.parseInt(date.group(2)), Integer.parseInt(date.group(3)));
            ZoneOffset zone = clock.group(6) == null
                    ? ZoneOffset.UTC
                    : ZoneOffset.of(clock.group(6).toUpperCase(Locale.ROOT));
            return Optional.of(time.plusDays(day.toEpochDay()).minusSeconds(zone.getTotalSeconds()));
        } catch (DateTimeException e) {
            return Optional.empty();
        }
    }

    private Duration unwrapped(Duration time, Duration period) {
        if (last.minus(time).compareTo(period.dividedBy(2)) > 0) {
            turns = turns.plus(period);
        }
        last = time;
        return time.plus(turns);
    }

    private static Duration seconds(String text) {
        return Duration.ofMillis(Math.round(Double.parseDouble(text.replace(',', '.')) * 1000));
    }
}
