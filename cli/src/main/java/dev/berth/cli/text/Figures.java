package dev.berth.cli.text;

import dev.berth.request.Sizes;
import java.time.Duration;
import java.time.Instant;

/** Numbers, rounded for reading. */
public final class Figures {
    private Figures() {}

    public static String memory(long mib) {
        return mib < 1024 ? Sizes.format(mib) : Sizes.formatInGi(mib);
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
