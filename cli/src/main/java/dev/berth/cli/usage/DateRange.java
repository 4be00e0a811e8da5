package dev.berth.cli.usage;

import dev.berth.cli.model.CliException;
import dev.berth.request.Text;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.YearMonth;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Whole days in UTC. Both ends are included. */
public record DateRange(LocalDate from, LocalDate to) {
    private static final Pattern DATE = Pattern.compile("(\\d{4})-(\\d{1,2})(?:-(\\d{1,2}))?");
    private static final Pattern YEAR_LAST = Pattern.compile("\\d{1,2}[-/.]\\d{1,2}([-/.]\\d{2,4})?");

    /**
     * Reads the ends as a user typed them. A range ends today unless {@code to} is given, and begins on the first day
     * of its last month unless {@code from} is given.
     *
     * @throws CliException with an example, if a date is bad or ambiguous
     */
    public static DateRange parse(Optional<String> from, Optional<String> to, LocalDate today) {
        LocalDate last = to.map(text -> daysOf("--to", text, today).to).orElse(today);
        LocalDate first = from.map(text -> daysOf("--from", text, today).from).orElse(last.withDayOfMonth(1));
        if (first.isAfter(last)) {
            throw new CliException("--from " + first + " is after " + (to.isPresent() ? "--to " : "today in UTC, ")
                    + last + "; write the earlier day first, as in --from " + today.withDayOfMonth(1) + " --to "
                    + today);
        }
        return new DateRange(first, last);
    }

    public boolean contains(LocalDate day) {
        return !day.isBefore(from) && !day.isAfter(to);
    }

    /** Cuts this into at most so many parts of so many days, latest first. The last part takes all the days that are left. */
    List<DateRange> split(int parts, int days) {
        LocalDate first = to.minusDays(days - 1L);
        return parts == 1 || !first.isAfter(from)
                ? List.of(this)
                : Stream.concat(
                                Stream.of(new DateRange(first, to)),
                                new DateRange(from, first.minusDays(1)).split(parts - 1, days).stream())
                        .toList();
    }

    @Override
    public String toString() {
        return from.equals(to) ? from.toString() : from + " to " + to;
    }

    private static DateRange daysOf(String flag, String typed, LocalDate today) {
        String text = Text.tidy(typed).toLowerCase(Locale.ROOT);
        if (text.equals("today") || text.equals("yesterday")) {
            LocalDate day = text.equals("today") ? today : today.minusDays(1);
            return new DateRange(day, day);
        }
        Matcher parts = DATE.matcher(text);
        if (!parts.matches()) {
            throw refusal(
                    flag,
                    typed,
                    YEAR_LAST.matcher(text).matches()
                            ? "is ambiguous, because it does not begin with the year"
                            : "is not a day or a month",
                    today);
        }
        try {
            YearMonth month = YearMonth.of(Integer.parseInt(parts.group(1)), Integer.parseInt(parts.group(2)));
            if (parts.group(3) == null) {
                return new DateRange(month.atDay(1), month.atEndOfMonth());
            }
            LocalDate day = month.atDay(Integer.parseInt(parts.group(3)));
            return new DateRange(day, day);
        } catch (DateTimeException _) {
            throw refusal(flag, typed, "is not in the calendar", today);
        }
    }

    private static CliException refusal(String flag, String typed, String why, LocalDate today) {
        return new CliException(flag + ": " + Text.quote(typed) + " " + why + "; write a day such as " + today
                + ", or a month such as " + YearMonth.from(today));
    }
}
