package dev.berth.cli.usage;

import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that choose the days of a report. */
final class RangeOptions {
    @Option(
            names = "--from",
            paramLabel = "DATE",
            description =
                    "The first day in UTC, such as 2027-01-31, or a month such as 2027-01. Default: the start of the last day's month.")
    private @Nullable String from;

    @Option(
            names = "--to",
            paramLabel = "DATE",
            description = "The last day or month, which is included. Default: today.")
    private @Nullable String to;

    DateRange range() {
        return DateRange.parse(Optional.ofNullable(from), Optional.ofNullable(to), LocalDate.now(ZoneOffset.UTC));
    }
}
