package dev.berth.operator.usage;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.EnergyAccount;
import dev.berth.api.NodeEnergy;
import dev.berth.api.UsageReading.Counters;
import dev.berth.api.UsageReading.Holding;
import dev.berth.api.UsageReading.Meter;
import dev.berth.usage.UsageAmounts;
import dev.berth.usage.UsageKey;
import dev.berth.usage.UsageTable;
import dev.berth.usage.VramPeak;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/**
 * What a node used between two readings.
 *
 * @param watched every change of the GpuNode in between was seen, so the first reading held until the second
 */
record IntervalUsage(Map<String, Meter> before, Map<String, Meter> after, Instant start, Instant end, boolean watched) {
    /** Less than this is left over when the agent rounds its figures. */
    private static final double ROUNDING_JOULES = 0.5;

    /** GPU time and memory. What the pods leave of each model's GPUs goes to the row that has no namespace. */
    void addTime(UsageTable table) {
        Map<String, Double> freeSeconds = new HashMap<>();
        Map<String, Meter> all = new HashMap<>(after);
        all.putAll(before);
        for (Meter meter : all.values()) {
            UsageAmounts used = timeOf(meter.id());
            if (meter.key().namespace().isEmpty()) {
                freeSeconds.merge(meter.key().model(), used.gpuSeconds(), Double::sum);
                table.add(meter.key(), new UsageAmounts(0, 0, 0, used.usedMiBSeconds(), 0, 0));
            } else {
                freeSeconds.merge(meter.key().model(), -used.gpuSeconds(), Double::sum);
                table.add(meter.key(), used.withVram(peakOf(meter.id())));
            }
        }
        freeSeconds.forEach((model, free) ->
                table.add(new UsageKey("", "", model, ""), new UsageAmounts(Math.max(0, free), 0, 0, 0, 0, 0)));
    }

    /**
     * Energy. The node's accounts say how much there is, and the meters say whose it is. What no meter explains, such as
     * the energy of a pod that the GpuNode no longer lists, goes to the key that {@code rest} gives for its namespace.
     */
    void addEnergy(
            UsageTable table, List<EnergyAccount> from, List<EnergyAccount> to, Function<String, UsageKey> rest) {
        double joules = NodeEnergy.joules(to) - NodeEnergy.joules(from);
        if (joules <= 0) {
            return;
        }
        Map<String, Double> unexplained = new HashMap<>();
        to.forEach(account ->
                unexplained.merge(requireNonNullElse(account.namespace(), ""), account.energyJoules(), Double::sum));
        from.forEach(account ->
                unexplained.merge(requireNonNullElse(account.namespace(), ""), -account.energyJoules(), Double::sum));
        Map<UsageKey, Double> shares = new HashMap<>();
        for (Meter meter : after.values()) {
            double own = counted(meter.id()).joules();
            shares.merge(meter.key(), own, Double::sum);
            unexplained.merge(meter.key().namespace(), -own, Double::sum);
        }
        // An account that falls was merged into the agent's account of others, which has grown by as much.
        double moved = unexplained.values().stream()
                .mapToDouble(value -> Math.min(0, value))
                .sum();
        unexplained.merge(UsageKey.OTHERS, moved, Double::sum);
        unexplained.forEach((namespace, value) -> {
            if (value > Math.min(ROUNDING_JOULES, joules / 2)) {
                shares.merge(rest.apply(namespace), value, Double::sum);
            }
        });
        double sum = shares.values().stream().mapToDouble(Double::doubleValue).sum();
        UsageAmounts whole = new UsageAmounts(0, 0, 0, 0, joules, Math.max(0, co2Kg(to) - co2Kg(from)));
        if (sum > 0) {
            shares.forEach((key, share) -> table.add(key, whole.times(share / sum)));
        } else {
            table.add(rest.apply(""), whole);
        }
    }

    /** A pod that started or ended while nobody watched is charged for the time that the agent saw its processes. */
    private UsageAmounts timeOf(String id) {
        Holding first = holding(before, id);
        Holding last = holding(after, id);
        double seconds = Duration.between(start, end).toNanos() / 1e9;
        boolean heldThroughout = watched || (first.gpus() > 0 && last.gpus() > 0);
        boolean steady = watched || (heldThroughout && first.hasProcess() == last.hasProcess());
        Holding held = steady || first.hasProcess() || last.gpus() == 0 ? first : last;
        double steadySeconds = held.hasProcess() ? seconds : 0;
        double processSeconds = steady ? steadySeconds : Math.min(seconds, processSeconds(id));
        double heldSeconds = heldThroughout ? seconds : processSeconds;
        double idleSeconds = steady && !held.hasProcess()
                ? seconds
                : heldSeconds - processSeconds + counted(id).idleSeconds();
        return new UsageAmounts(
                held.gpus() * heldSeconds,
                held.gpus() * idleSeconds,
                held.grantedMiB() * heldSeconds,
                held.usedMiB() * processSeconds,
                0,
                0);
    }

    /** The agent's counters can be 30 s old, so its times of the start and the end are used where they tell enough. */
    private double processSeconds(String id) {
        return Optional.ofNullable(after.get(id))
                .map(Meter::lifetime)
                .filter(lifetime ->
                        lifetime.endedAt() != null || holding(after, id).hasProcess())
                .map(lifetime -> lifetime.secondsBetween(start, end))
                .orElseGet(() -> counted(id).processSeconds());
    }

    /** A pod's last peak can arrive after its grant has ended. After that, the ended pod adds nothing to later days. */
    private VramPeak peakOf(String id) {
        VramPeak first = Optional.ofNullable(before.get(id)).map(Meter::vram).orElse(VramPeak.NONE);
        VramPeak last = Optional.ofNullable(after.get(id)).map(Meter::vram).orElse(first);
        return holding(before, id).gpus() > 0 || !last.equals(first) ? last : VramPeak.NONE;
    }

    private Counters counted(String id) {
        Meter first = before.get(id);
        Meter last = after.get(id);
        return last == null ? Counters.ZERO : last.counters().since(first == null ? Counters.ZERO : first.counters());
    }

    private static Holding holding(Map<String, Meter> meters, String id) {
        Meter meter = meters.get(id);
        return meter == null ? Holding.NONE : meter.holding();
    }

    private static double co2Kg(List<EnergyAccount> accounts) {
        return accounts.stream().mapToDouble(EnergyAccount::co2Kg).sum();
    }
}
