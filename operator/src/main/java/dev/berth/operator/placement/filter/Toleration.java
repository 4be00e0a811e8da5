package dev.berth.operator.placement.filter;

import java.math.BigInteger;
import java.util.regex.Pattern;

/** A pod's toleration. An empty key or effect matches any. */
public record Toleration(String key, String operator, String value, String effect) {
    private static final Pattern INTEGER = Pattern.compile("0|-?[1-9]\\d{0,18}");

    boolean tolerates(NodeFacts.Taint taint) {
        return (key.isEmpty() || key.equals(taint.key()))
                && (effect.isEmpty() || effect.equals(taint.effect()))
                && switch (operator) {
                    case "Exists" -> true;
                    case "Equal" -> value.equals(taint.value());
                    case "Gt" -> isGreater(taint.value(), value);
                    case "Lt" -> isGreater(value, taint.value());
                    default -> false;
                };
    }

    private static boolean isGreater(String one, String other) {
        return INTEGER.matcher(one).matches()
                && INTEGER.matcher(other).matches()
                && new BigInteger(one).compareTo(new BigInteger(other)) > 0;
    }
}
