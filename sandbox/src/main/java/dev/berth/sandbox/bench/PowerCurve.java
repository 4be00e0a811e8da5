package dev.berth.sandbox.bench;

import static java.util.Objects.requireNonNull;

import dev.berth.agent.gpu.SettingRange;
import dev.berth.agent.power.plan.PowerCeilings;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.IntStream;

/** One job's measured time and power at each power limit or clock. Between the points it is a straight line. */
final class PowerCurve implements GpuModel {
    record Point(double seconds, double watts) {}

    private final NavigableMap<Integer, Point> points;
    private final boolean byClock;
    private final Point top;

    PowerCurve(NavigableMap<Integer, Point> points, boolean byClock) {
        this.points = points;
        this.byClock = byClock;
        this.top = requireNonNull(points.lastEntry()).getValue();
    }

    @Override
    public SettingRange range() {
        return byClock
                ? new SettingRange(
                        OptionalInt.of(points.lastKey()), List.copyOf(points.keySet()), List.of(), Optional.empty())
                : new SettingRange(
                        OptionalInt.empty(),
                        List.of(),
                        List.of(),
                        Optional.of(new SettingRange.Watts(points.firstKey(), points.lastKey())));
    }

    @Override
    public Pace computing(PowerCeilings setting) {
        return at((byClock ? setting.graphicsMHz() : setting.powerLimitW()).orElse(points.lastKey()));
    }

    /** The measurements have no figure for a GPU that waits, so it is charged in full. */
    @Override
    public double stalledW(PowerCeilings setting) {
        return computing(setting).watts();
    }

    @Override
    public double changingW(PowerCeilings setting) {
        return stalledW(setting);
    }

    /** The most that one setting saves within the budget: of those measured, or of every whole number between them. */
    double bestSaving(double budget, boolean between) {
        IntStream settings = between && !byClock
                ? IntStream.rangeClosed(points.firstKey(), points.lastKey())
                : points.keySet().stream().mapToInt(Integer::intValue);
        return settings.mapToObj(this::at)
                .filter(pace -> 1 / pace.speed() <= 1 + budget)
                .mapToDouble(pace -> 1 - pace.watts() / pace.speed() / top.watts())
                .max()
                .orElse(0);
    }

    private Pace at(int setting) {
        Map.Entry<Integer, Point> below = requireNonNull(points.floorEntry(setting));
        Map.Entry<Integer, Point> above = requireNonNull(points.ceilingEntry(setting));
        double along = (double) (setting - below.getKey()) / Math.max(1, above.getKey() - below.getKey());
        double seconds = (1 - along) * below.getValue().seconds()
                + along * above.getValue().seconds();
        return new Pace(
                top.seconds() / seconds,
                (1 - along) * below.getValue().watts()
                        + along * above.getValue().watts());
    }
}
