package dev.berth.request;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Sizes of memory, in whole MiB. */
public final class Sizes {
    private static final long MAX_MIB = 1L << 30;
    private static final BigDecimal MIB = BigDecimal.valueOf(1L << 20);
    private static final String PREFIXES = "KMGTPE";
    private static final Pattern SIZE = Pattern.compile("([+-]?[0-9.,]{1,40})\\s*([A-Za-z]{0,3})");
    private static final Pattern NUMBER = Pattern.compile("[+-]?(\\d+\\.?\\d*|\\.\\d+)");
    private static final Pattern THOUSANDS = Pattern.compile("[1-9]\\d{0,2}(,\\d{3})+");
    private static final Pattern BINARY_UNIT = Pattern.compile("[KMGTPE]IB?");
    private static final Pattern AMBIGUOUS_UNIT = Pattern.compile("[KMGTPE]B?");
    private static final String EXAMPLE = "write a size such as 4Gi or 8000Mi";

    private Sizes() {}

    /** Reads a size of zero or more, rounded up. */
    public static long parseMiB(String text) {
        String tidy = Text.tidy(text);
        Matcher parts = SIZE.matcher(tidy);
        if (!parts.matches()) {
            throw new InvalidValueException("is not a size; " + EXAMPLE);
        }
        BigDecimal amount = amount(parts.group(1), parts.group(2));
        if (amount.signum() < 0) {
            throw new InvalidValueException("is negative; " + EXAMPLE);
        }
        if (amount.signum() == 0) {
            return 0;
        }
        BigDecimal mib = amount.multiply(bytesPer(parts.group(2), amount)).divide(MIB, 0, RoundingMode.CEILING);
        if (mib.compareTo(BigDecimal.valueOf(MAX_MIB)) > 0) {
            throw new InvalidValueException("is too large; " + EXAMPLE);
        }
        return mib.longValueExact();
    }

    /** The shortest exact spelling that {@link #parseMiB} reads back. */
    public static String format(long mib) {
        return mib > 0 && mib % 1024 == 0 ? mib / 1024 + "Gi" : mib + "Mi";
    }

    private static BigDecimal amount(String number, String unit) {
        if (NUMBER.matcher(number).matches()) {
            return new BigDecimal(number);
        }
        String meant = number.replace(",", THOUSANDS.matcher(number).matches() ? "" : ".");
        if (!NUMBER.matcher(meant).matches()) {
            throw new InvalidValueException("is not a size; " + EXAMPLE);
        }
        throw ambiguous("a comma may mark decimals or thousands", new BigDecimal(meant), unit);
    }

    private static BigDecimal bytesPer(String unit, BigDecimal amount) {
        String upper = unit.toUpperCase(Locale.ROOT);
        if (unit.isEmpty()) {
            throw ambiguous("it has no unit", amount, unit);
        }
        int power = PREFIXES.indexOf(upper.charAt(0)) + 1;
        if (BINARY_UNIT.matcher(upper).matches()) {
            return BigDecimal.valueOf(1024).pow(power);
        }
        if (unit.length() == 1 && "kMGTPE".contains(unit)) {
            return BigDecimal.valueOf(1000).pow(power);
        }
        if (AMBIGUOUS_UNIT.matcher(upper).matches()) {
            String why = unit.equals("m") ? "m means a thousandth of a byte" : unit + " may be decimal or binary";
            throw ambiguous(why, amount, unit);
        }
        throw new InvalidValueException("has an unknown unit; " + EXAMPLE);
    }

    private static InvalidValueException ambiguous(String why, BigDecimal amount, String unit) {
        return new InvalidValueException("is ambiguous: " + why + "; did you mean " + probably(amount, unit) + "?");
    }

    private static String probably(BigDecimal amount, String unit) {
        if (!unit.isEmpty()) {
            return amount.toPlainString() + Character.toUpperCase(unit.charAt(0)) + "i";
        }
        // No GPU has a million MiB or needs only 200: such numbers are bytes, and GiB.
        if (amount.compareTo(MIB) >= 0) {
            return format(amount.divide(MIB, 0, RoundingMode.CEILING).min(MIB).longValue());
        }
        return amount.toPlainString() + (amount.doubleValue() < 200 ? "Gi" : "Mi");
    }

    /** Spells a size in Gi for people, with one decimal unless it is whole. Only zero is shown as zero. */
    public static String formatInGi(long mib) {
        return mib % 1024 == 0 ? mib / 1024 + "Gi" : String.format(Locale.ROOT, "%.1fGi", Math.max(0.1, mib / 1024.0));
    }
}
