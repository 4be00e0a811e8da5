package dev.berth.cli.queue;

import dev.berth.cli.model.GpuQueueView;
import dev.berth.cli.text.Line;
import dev.berth.cli.text.Table;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A GpuQueue's use against its share, in GPUs.
 *
 * @param guarantee absent unless the queue states one
 * @param limit absent if there is none
 */
record QueueShare(
        String name,
        @Nullable String parent,
        double usedGpus,
        double fairShareGpus,
        @Nullable Double guarantee,
        @Nullable Double limit,
        int waiting) {

    static QueueShare of(GpuQueueView queue) {
        return new QueueShare(
                queue.name(),
                queue.spec().parent(),
                queue.status().usedGpus(),
                queue.status().fairShareGpus(),
                queue.spec().guarantee(),
                queue.spec().limit(),
                queue.status().waiting());
    }

    static List<QueueShare> all(List<GpuQueueView> queues) {
        return queues.stream()
                .map(QueueShare::of)
                .sorted(Comparator.comparing(QueueShare::name))
                .toList();
    }

    /**
     * The namespace's queue and then its ancestors, whose shares and limits bind it too.
     *
     * @param named the queue that the namespace's workloads name, because a status lists only so many namespaces
     */
    static List<QueueShare> above(String namespace, Optional<String> named, List<GpuQueueView> queues) {
        Map<String, GpuQueueView> unvisited = new HashMap<>();
        queues.forEach(queue -> unvisited.put(queue.name(), queue));
        Optional<String> next = named.or(() -> queues.stream()
                .filter(queue -> queue.status().namespaces().contains(namespace))
                .map(GpuQueueView::name)
                .findFirst());
        List<QueueShare> chain = new ArrayList<>();
        while (next.filter(unvisited::containsKey).isPresent()) {
            chain.add(of(Objects.requireNonNull(unvisited.remove(next.get()))));
            next = Optional.ofNullable(chain.getLast().parent());
        }
        return chain;
    }

    static List<Line> table(List<QueueShare> shares) {
        Table table = new Table("QUEUE", "PARENT", "USED", "SHARE", "GUARANTEE", "LIMIT", "WAITING");
        shares.forEach(each -> table.row(
                Line.of(each.name),
                Line.orDash(each.parent),
                Line.of(gpus(each.usedGpus)),
                Line.of(gpus(each.fairShareGpus)),
                Line.of(gpus(each.guarantee)),
                Line.of(gpus(each.limit)),
                Line.orDash(each.waiting)));
        return shares.isEmpty() ? List.of() : table.lines();
    }

    String describe() {
        String used = gpus(usedGpus);
        return name + " uses " + used + (used.equals("1") ? " GPU" : " GPUs") + "; its fair share is "
                + gpus(fairShareGpus)
                + (guarantee == null ? "" : ", its guarantee " + gpus(guarantee))
                + (limit == null ? "" : ", its limit " + gpus(limit))
                + ".";
    }

    private static String gpus(@Nullable Double amount) {
        return amount == null
                ? "-"
                : BigDecimal.valueOf(amount)
                        .setScale(2, RoundingMode.HALF_UP)
                        .stripTrailingZeros()
                        .toPlainString();
    }
}
