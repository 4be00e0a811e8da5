package dev.berth.request;

/** The smaller and the larger of two values, such as durations or instants, for which the JDK has no method. */
public final class Comparables {
    private Comparables() {}

    public static <T extends Comparable<? super T>> T min(T one, T other) {
        return one.compareTo(other) <= 0 ? one : other;
    }

    public static <T extends Comparable<? super T>> T max(T one, T other) {
        return one.compareTo(other) >= 0 ? one : other;
    }
}
