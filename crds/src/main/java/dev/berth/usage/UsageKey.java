package dev.berth.usage;

import static java.util.Objects.requireNonNullElse;

import java.util.Comparator;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * Whose usage a row holds.
 *
 * @param namespace empty for capacity that no pod was granted
 * @param queue empty for the implicit queue
 * @param model the GPU's product name
 * @param workload {@code Kind/name}, {@link #OTHERS} or {@link #EARLIER}; empty where the namespace is
 * @param price the {@link Price#text price} that was in force; empty if there was none
 */
public record UsageKey(String namespace, String queue, String model, String workload, String price)
        implements Comparable<UsageKey> {
    /** Stands for several names that were merged. No Kubernetes object can have this name. */
    public static final String OTHERS = "(others)";

    /** The workload of energy that was used before its node had records. */
    public static final String EARLIER = "(earlier)";

    private static final int LONGEST_NAME = 320;
    private static final Pattern UNSAFE = Pattern.compile("[^A-Za-z0-9 ._/()-]");
    private static final Comparator<UsageKey> ORDER = Comparator.comparing(UsageKey::namespace)
            .thenComparing(UsageKey::queue)
            .thenComparing(UsageKey::model)
            .thenComparing(UsageKey::workload)
            .thenComparing(UsageKey::price);

    public UsageKey {
        price = requireNonNullElse(price, "");
    }

    public UsageKey(String namespace, String queue, String model, String workload) {
        this(namespace, queue, model, workload, "");
    }

    /** Makes any text fit for a key. An owner reference, for example, can hold commas and line breaks. */
    public static String safe(String name) {
        return UNSAFE.matcher(name.substring(0, Math.min(name.length(), LONGEST_NAME)))
                .replaceAll("_");
    }

    /**
     * Names the workload of a pod that has this controller and these labels. A Deployment has a new ReplicaSet for each
     * rollout, which it names after itself and the template's hash.
     */
    public static String workloadOf(String kind, String name, Map<String, String> podLabels) {
        String suffix = "-" + podLabels.getOrDefault("pod-template-hash", "");
        return safe(
                kind.equals("ReplicaSet") && name.endsWith(suffix)
                        ? "Deployment/" + name.substring(0, name.length() - suffix.length())
                        : kind + "/" + name);
    }

    public UsageKey withWorkload(String name) {
        return new UsageKey(namespace, queue, model, name, price);
    }

    @Override
    public int compareTo(UsageKey other) {
        return ORDER.compare(this, other);
    }
}
