package dev.berth.usage;

import static java.util.Objects.requireNonNull;

import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.UnaryOperator;

/**
 * Rows of usage. They are stored as one text, because the API server's work grows with the number of JSON values, and
 * as whole numbers of small units, so that reading and writing them again changes nothing.
 */
public final class UsageTable {
    public static final String FORMAT =
            "One row on each line, with commas between its values: namespace, queue, GPU model, "
                    + "workload, GPU milliseconds, idle GPU milliseconds, granted MiB-seconds, used MiB-seconds, millijoules and "
                    + "micrograms of CO2.";

    private static final int COLUMNS = 10;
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
        text.lines().forEach(line -> {
            String[] cells = line.split(",", -1);
            if (cells.length != COLUMNS) {
                throw new IllegalArgumentException(
                        "A usage row has %s values in place of %s".formatted(cells.length, COLUMNS));
            }
            table.add(
                    new UsageKey(cells[0], cells[1], cells[2], cells[3]),
                    new UsageAmounts(
                            Long.parseLong(cells[4]) / MILLI,
                            Long.parseLong(cells[5]) / MILLI,
                            Long.parseLong(cells[6]),
                            Long.parseLong(cells[7]),
                            Long.parseLong(cells[8]) / MILLI,
                            Long.parseLong(cells[9]) / MICROGRAMS_PER_KG));
        });
        return table;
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
                                : new UsageKey(UsageKey.OTHERS, UsageKey.OTHERS, key.model(), UsageKey.OTHERS));
    }

    private UsageTable merged(int length, UnaryOperator<UsageKey> coarser) {
        UsageTable result = new UsageTable();
        result.rows.putAll(rows);
        long excess = rows.keySet().stream().mapToLong(this::lengthOf).sum() - length;
        for (UsageKey key : excess > 0 ? smallestFirst() : List.<UsageKey>of()) {
            UsageKey into = coarser.apply(key);
            if (excess > 0 && !into.equals(key)) {
                excess -= result.lengthOf(key) + result.lengthOf(into);
                result.add(into, requireNonNull(result.rows.remove(key)));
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
                + '\n';
    }
}
