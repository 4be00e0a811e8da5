package dev.berth.cli.usage;

import dev.berth.usage.UsageKey;
import java.util.Locale;

/** What the rows of a report stand for. */
public enum Grouping {
    namespace,
    queue,
    workload,
    model;

    /** The row of the capacity that no pod held. No Kubernetes object can have this name. */
    public static final String UNALLOCATED = "(unallocated)";

    static final String NO_QUEUE = "(no queue)";

    String nameOf(UsageKey key) {
        if (key.namespace().isEmpty()) {
            return UNALLOCATED;
        }
        return switch (this) {
            case namespace -> key.namespace();
            case queue -> key.queue().isEmpty() ? NO_QUEUE : key.queue();
            case workload -> key.namespace() + "/" + workloadName(key);
            case model -> key.model();
        };
    }

    /** Spells a workload as {@code why} takes it: {@code train} or {@code job/etl}. */
    static String workloadName(UsageKey key) {
        int slash = key.workload().indexOf('/');
        String kind = key.workload().substring(0, slash + 1);
        String name = key.workload().substring(slash + 1);
        return kind.equals("GpuWorkload/") || kind.equals("Pod/") ? name : kind.toLowerCase(Locale.ROOT) + name;
    }
}
