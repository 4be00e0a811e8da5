package dev.berth.cli.text;

import dev.berth.request.Sizes;
import java.math.BigDecimal;
import java.math.RoundingMode;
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

    /** Returns a figure with the six decimals that JSON and CSV give. */
    public static BigDecimal exact(double value) {
        return new BigDecimal(value).setScale(6, RoundingMode.HALF_UP);
    }

    /** Gives two decimals, or two significant digits of a figure that would otherwise look like zero. */
    public static String decimal(BigDecimal value) {
        int leadingZeros = value.signum() == 0 ? 0 : value.scale() - value.precision();
        return value.setScale(leadingZeros < 2 ? 2 : leadingZeros + 2, RoundingMode.HALF_UP)
                .toPlainString();
    }

    public static String count(long count, String noun) {
        return count + " " + noun + (count == 1 ? "" : "s");
    }
}
