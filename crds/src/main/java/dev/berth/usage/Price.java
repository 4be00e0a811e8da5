package dev.berth.usage;

import java.math.BigDecimal;
import java.math.RoundingMode;

/** What one model of GPU costs. */
public record Price(double perGpuHour, double perKwh, String currency) {
    /** Reads the form that {@link #text} writes. */
    public static Price parse(String text) {
        String[] parts = text.split(" ", -1);
        if (parts.length != 3) {
            throw new IllegalArgumentException("A price has %s parts in place of 3".formatted(parts.length));
        }
        return new Price(Double.parseDouble(parts[0]), Double.parseDouble(parts[1]), parts[2]);
    }

    /** Returns the price as a usage row stores it, such as {@code 2.5 0.12 USD}. */
    public String text() {
        return plain(perGpuHour) + ' ' + plain(perKwh) + ' ' + currency;
    }

    public double costOf(UsageAmounts amounts) {
        return amounts.gpuHours() * perGpuHour + amounts.kWh() * perKwh;
    }

    private static String plain(double value) {
        return BigDecimal.valueOf(value)
                .setScale(9, RoundingMode.HALF_UP)
                .stripTrailingZeros()
                .toPlainString();
    }
}
