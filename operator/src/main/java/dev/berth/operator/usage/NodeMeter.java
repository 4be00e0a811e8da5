package dev.berth.operator.usage;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.GpuCordons;
import dev.berth.api.GpuNodeHistorySpec;
import dev.berth.api.GpuNodeHistorySpec.Batch;
import dev.berth.api.NodeEnergy;
import dev.berth.api.PowerPolicySpec;
import dev.berth.api.Prices;
import dev.berth.api.UsageReading;
import dev.berth.api.UsageReading.Counters;
import dev.berth.api.UsageReading.Holding;
import dev.berth.api.UsageReading.Meter;
import dev.berth.operator.cache.GpuNodeRecord;
import dev.berth.request.Comparables;
import dev.berth.usage.UsageKey;
import dev.berth.usage.UsageTable;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Counts one node's usage. The usage and the reading that it ends at are stored in one write, so whoever starts from a
 * stored history counts nothing twice.
 */
final class NodeMeter {
    /** A reading that is older than this is the work of a wrong clock, or too old for any record that is kept. */
    private static final Duration LONGEST_INTERVAL = Duration.ofDays(400);

    private static final int BATCH_LENGTH = 64 * 1024;

    private final UsageAttribution attribution;
    private final Map<LocalDate, UsageTable> unsaved = new TreeMap<>();
    private GpuNodeHistorySpec saved;
    private GpuCordons cordons;
    private NodeEnergy energy;
    private Map<String, Meter> meters = new TreeMap<>();
    private @Nullable Instant readAt;
    private @Nullable PowerPolicySpec policy;
    private boolean watched;

    NodeMeter(GpuNodeHistorySpec stored, UsageAttribution attribution) {
        this.attribution = attribution;
        saved = stored;
        cordons = stored.cordons();
        energy = stored.energy();
        UsageReading reading = stored.reading();
        if (reading != null) {
            readAt = Instant.parse(reading.at());
            reading.meters().forEach(meter -> meters.put(meter.id(), meter));
        }
    }

    /** Counts what was used since the last reading. */
    void read(GpuNodeRecord node, Instant now) {
        NodeEnergy.Relation relation =
                energy.relationOf(node.uid(), node.status().energy());
        if (relation == NodeEnergy.Relation.RESTARTED) {
            meters.replaceAll((_, meter) -> meter.with(meter.holding(), Counters.ZERO));
        }
        Map<String, Meter> next = withKeptCounters(MeterReader.read(node, meters, attribution), relation);
        Instant from = intervalStart(now);
        UsageTable used = new UsageTable();
        // The pods' counters at a first reading are part of the earlier energy, which has no day and no workload.
        IntervalUsage interval = new IntervalUsage(readAt == null ? next : meters, next, from, now, watched);
        interval.addTime(used);
        if (relation != NodeEnergy.Relation.OUTDATED) {
            String model = MeterReader.modelOf(node.status().gpus());
            String workload = readAt == null ? UsageKey.EARLIER : UsageKey.OTHERS;
            interval.addEnergy(
                    used,
                    relation == NodeEnergy.Relation.RESTARTED ? List.of() : energy.latest(),
                    node.status().energy(),
                    namespace -> attribution.keyOf(namespace, model, namespace.isEmpty() ? "" : workload));
        }
        Prices prices =
                requireNonNullElse(policy, node.spec().policyOrDefaults()).prices();
        spread(attribution.withQueuesAndPrices(used, Optional.ofNullable(prices)), from, now);
        policy = node.spec().policyOrDefaults();
        cordons = GpuCordons.of(node.spec());
        energy = energy.updated(node.uid(), node.status().energy());
        meters = next;
        readAt = now;
        watched = true;
    }

    /** The GpuNode has gone. Nothing is held any more, but its agent may go on from the same counters when it returns. */
    void stop() {
        meters.replaceAll((_, meter) -> released(meter));
    }

    /** The history to store next. {@link #saved} must be told if it is stored. */
    GpuNodeHistorySpec history(Instant now) {
        List<Batch> batches = new ArrayList<>(saved.batches());
        // The clock keeps the numbers rising even if somebody deletes the history.
        long sequence = unsaved.isEmpty() ? saved.sequence() : Math.max(saved.sequence() + 1, now.toEpochMilli());
        unsaved.forEach((day, table) -> batches.add(new Batch(
                sequence, day.toString(), table.limitedTo(BATCH_LENGTH).text())));
        UsageReading reading =
                readAt == null ? null : new UsageReading(readAt.toString(), List.copyOf(meters.values()));
        return new GpuNodeHistorySpec(cordons, energy, reading, sequence, batches, saved.mergedUid());
    }

    /** No reading may be taken between {@link #history} and this. */
    void saved(GpuNodeHistorySpec history) {
        saved = history;
        unsaved.clear();
    }

    /** The stored batches that their days' records may not include yet. */
    List<Batch> batches() {
        return saved.batches();
    }

    /** The day's record now includes all the stored batches of that day, so the next history leaves them out. */
    void recorded(LocalDate day) {
        saved = new GpuNodeHistorySpec(
                saved.cordons(),
                saved.energy(),
                saved.reading(),
                saved.sequence(),
                saved.batches().stream()
                        .filter(batch -> !batch.day().equals(day.toString()))
                        .toList(),
                saved.mergedUid());
    }

    /** The namespaces whose pods hold a grant. */
    Stream<String> namespaces() {
        return meters.values().stream()
                .filter(meter -> meter.holding().grantedMiB() > 0)
                .map(meter -> meter.key().namespace());
    }

    Optional<Instant> readAt() {
        return Optional.ofNullable(readAt);
    }

    /** A GPU that is missing may come back, and an outdated status says nothing of any counter. */
    private Map<String, Meter> withKeptCounters(Map<String, Meter> next, NodeEnergy.Relation relation) {
        boolean outdated =
                relation == NodeEnergy.Relation.OUTDATED && !energy.latest().isEmpty();
        for (Meter known : meters.values()) {
            Meter found = next.get(known.id());
            boolean isGpu = known.key().namespace().isEmpty();
            if (found == null && (outdated || (isGpu && relation != NodeEnergy.Relation.RESTARTED))) {
                next.put(known.id(), released(known));
            } else if (found != null && outdated) {
                next.put(known.id(), found.with(found.holding(), known.counters()));
            }
        }
        return next;
    }

    /** While the node was away it held nothing, so what it reports on its return belongs to that day. */
    private Instant intervalStart(Instant now) {
        if (readAt == null
                || readAt.isAfter(now)
                || meters.values().stream().allMatch(meter -> meter.holding().gpus() == 0)) {
            return now;
        }
        return Comparables.max(readAt, now.minus(LONGEST_INTERVAL));
    }

    /** Gives each day its part of an interval that crosses midnight. */
    private void spread(UsageTable used, Instant from, Instant to) {
        if (used.rows().isEmpty()) {
            return;
        }
        double whole = (double) Duration.between(from, to).toNanos();
        Instant start = from;
        do {
            LocalDate day = LocalDate.ofInstant(start, ZoneOffset.UTC);
            Instant end = Comparables.min(
                    to, day.plusDays(1).atStartOfDay(ZoneOffset.UTC).toInstant());
            double part = whole == 0 ? 1 : Duration.between(start, end).toNanos() / whole;
            UsageTable table = unsaved.computeIfAbsent(day, _ -> new UsageTable());
            used.rows().forEach((key, amounts) -> table.add(key, amounts.times(part)));
            start = end;
        } while (start.isBefore(to));
    }

    private static Meter released(Meter meter) {
        return meter.with(Holding.NONE, meter.counters());
    }
}
