package dev.berth.usage;

import static java.util.Objects.requireNonNull;

import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.UnaryOperator;

/**
 * Rows of usage. They are stored as one text, because the API server's work grows with the number of JSON values, and
 * as whole numbers of small units, so that reading and writing them again changes nothing.
 */
public final class UsageTable {
    public static final String FORMAT =
            "One row on each line, with commas between its values: namespace, queue, GPU model, "
                    + "workload, GPU milliseconds, idle GPU milliseconds, granted MiB-seconds, used MiB-seconds, millijoules, "
                    + "micrograms of CO2, the price, the granted, peak and suggested MiB on one GPU, and, if the "
                    + "grants differed in size, the milliseconds for which they were held.";

    private static final double MILLI = 1e3;
    private static final double MICROGRAMS_PER_KG = 1e9;

    private final Map<UsageKey, UsageAmounts> rows = new HashMap<>();

    /**
     * Reads stored rows.
     *
     * @throws IllegalArgumentException if a line is no row
     */
    public static UsageTable parse(String text) {
        UsageTable table = new UsageTable();
        forEachRow(text, table::add);
        return table;
    }

    /**
     * Reads stored rows without keeping them.
     *
     * @throws IllegalArgumentException if a line is no row
     */
    public static void forEachRow(String text, BiConsumer<UsageKey, UsageAmounts> action) {
        Cells cells = new Cells(text);
        while (cells.nextLine()) {
            String namespace = cells.text();
            String queue = cells.text();
            String model = cells.text();
            String workload = cells.text();
            UsageAmounts amounts = new UsageAmounts(
                    cells.number() / MILLI,
                    cells.number() / MILLI,
                    (double) cells.number(),
                    (double) cells.number(),
                    cells.number() / MILLI,
                    cells.number() / MICROGRAMS_PER_KG);
            UsageKey key = new UsageKey(namespace, queue, model, workload, cells.hasNext() ? cells.text() : "");
            if (cells.hasNext()) {
                VramPeak vram = new VramPeak(cells.number(), cells.number(), cells.number());
                amounts = cells.hasNext() ? amounts.withVram(vram, cells.number() / MILLI) : amounts.withVram(vram);
            }
            action.accept(key, amounts);
        }
    }

    public void add(UsageKey key, UsageAmounts amounts) {
        if (!amounts.equals(UsageAmounts.NONE)) {
            rows.merge(key, amounts, UsageAmounts::plus);
        }
    }

    public void addAll(UsageTable other) {
        other.rows.forEach(this::add);
    }

    public Map<UsageKey, UsageAmounts> rows() {
        return Collections.unmodifiableMap(rows);
    }

    public UsageAmounts total() {
        return rows.values().stream().reduce(UsageAmounts.NONE, UsageAmounts::plus);
    }

    public Map<String, UsageTable> byNamespace() {
        Map<String, UsageTable> tables = new TreeMap<>();
        rows.forEach((key, amounts) ->
                tables.computeIfAbsent(key.namespace(), _ -> new UsageTable()).add(key, amounts));
        return tables;
    }

    public String text() {
        StringBuilder text = new StringBuilder();
        new TreeMap<>(rows).forEach((key, amounts) -> text.append(line(key, amounts)));
        return text.toString();
    }

    /** Merges the smallest workloads of each namespace, queue and model until the text has at most this length. */
    public UsageTable withWorkloadsMerged(int length) {
        return merged(length, key -> key.workload().isEmpty() ? key : key.withWorkload(UsageKey.OTHERS));
    }

    /** Merges the smallest workloads and, only if that is not enough, the smallest namespaces. */
    public UsageTable limitedTo(int length) {
        return withWorkloadsMerged(length)
                .merged(
                        length,
                        key -> key.namespace().isEmpty()
                                ? key
                                : new UsageKey(
                                        UsageKey.OTHERS, UsageKey.OTHERS, key.model(), UsageKey.OTHERS, key.price()));
    }

    private UsageTable merged(int length, UnaryOperator<UsageKey> coarser) {
        UsageTable result = new UsageTable();
        result.rows.putAll(rows);
        long excess = rows.keySet().stream().mapToLong(this::lengthOf).sum() - length;
        for (UsageKey key : excess > 0 ? smallestFirst() : List.<UsageKey>of()) {
            UsageKey into = coarser.apply(key);
            if (excess > 0 && !into.equals(key)) {
                excess -= result.lengthOf(key) + result.lengthOf(into);
                result.add(into, requireNonNull(result.rows.remove(key)).withVram(VramPeak.NONE));
                excess += result.lengthOf(into);
            }
        }
        return result;
    }

    private List<UsageKey> smallestFirst() {
        return rows.entrySet().stream()
                .sorted(Map.Entry.<UsageKey, UsageAmounts>comparingByValue(
                                Comparator.comparingDouble(UsageAmounts::gpuSeconds))
                        .thenComparing(Map.Entry::getKey))
                .map(Map.Entry::getKey)
                .toList();
    }

    private int lengthOf(UsageKey key) {
        UsageAmounts amounts = rows.get(key);
        return amounts == null ? 0 : line(key, amounts).length();
    }

    private static String line(UsageKey key, UsageAmounts amounts) {
        return key.namespace()
                + ','
                + key.queue()
                + ','
                + key.model()
                + ','
                + key.workload()
                + ','
                + Math.round(amounts.gpuSeconds() * MILLI)
                + ','
                + Math.round(amounts.idleGpuSeconds() * MILLI)
                + ','
                + Math.round(amounts.grantedMiBSeconds())
                + ','
                + Math.round(amounts.usedMiBSeconds())
                + ','
                + Math.round(amounts.joules() * MILLI)
                + ','
                + Math.round(amounts.co2Kg() * MICROGRAMS_PER_KG)
                + optionalCells(key.price(), amounts)
                + '\n';
    }

    private static String optionalCells(String price, UsageAmounts amounts) {
        VramPeak vram = amounts.vram();
        if (vram.equals(VramPeak.NONE)) {
            return price.isEmpty() ? "" : ',' + price;
        }
        return ','
                + price
                + ','
                + vram.grantedMiB()
                + ','
                + vram.peakMiB()
                + ','
                + vram.suggestedMiB()
                + (amounts.hasSmallerGrants() ? "," + Math.round(amounts.grantSeconds() * MILLI) : "");
    }

    /** Reads the values of the lines in place, because a report of a year reads millions of them. */
    private static final class Cells {
        private final String text;
        private int lineEnd = -1;
        private int end = -1;

        Cells(String text) {
            this.text = text;
        }

        boolean nextLine() {
            end = lineEnd;
            int found = text.indexOf('\n', end + 1);
            lineEnd = found < 0 ? text.length() : found;
            return end + 1 < text.length();
        }

        boolean hasNext() {
            return end < lineEnd;
        }

        String text() {
            int start = advance();
            int comma = text.indexOf(',', start, lineEnd);
            end = comma < 0 ? lineEnd : comma;
            return text.substring(start, end);
        }

        long number() {
            int start = advance();
            long value = 0;
            end = start;
            for (char digit; end < lineEnd && (digit = text.charAt(end)) != ','; end++) {
                if (digit < '0' || digit > '9') {
                    return unusualNumber(start);
                }
                value = value * 10 + (digit - '0');
            }
            return end == start ? unusualNumber(start) : value;
        }

        /** Reads a number that has a sign, and throws for what is no number. */
        private long unusualNumber(int start) {
            end = start - 1;
            return Long.parseLong(text());
        }

        private int advance() {
            if (!hasNext()) {
                throw new IllegalArgumentException("A usage row has too few values");
            }
            return end + 1;
        }
    }
}
