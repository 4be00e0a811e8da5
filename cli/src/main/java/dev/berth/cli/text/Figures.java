package dev.berth.cli.text;

import dev.berth.request.Sizes;
import java.time.Duration;
import java.time.Instant;
import java.util.Locale;

/** Numbers, rounded for reading. */
public final class Figures {
    private Figures() {}

    public static String memory(long mib) {
        return mib < 1024 || mib % 1024 == 0 ? Sizes.format(mib) : String.format(Locale.ROOT, "%.1fGi", mib / 1024.0);
    }

    public static String elapsed(Instant from, Instant to) {
        Duration time = from.isAfter(to) ? Duration.ZERO : Duration.between(from, to);
        if (time.toSeconds() < 120) {
            return time.toSeconds() + "s";
        }
        if (time.toMinutes() < 120) {
            return time.toMinutes() + "m";
        }
        return time.toHours() < 48 ? time.toHours() + "h" : time.toDays() + "d";
    }

    public static String count(long count, String noun) {
        return count + " " + noun + (count == 1 ? "" : "s");
    }
}
