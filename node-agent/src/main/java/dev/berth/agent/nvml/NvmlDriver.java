package dev.berth.agent.nvml;

import dev.berth.agent.gpu.CardReading;
import dev.berth.agent.gpu.DriverException;
import dev.berth.agent.gpu.DriverReading;
import dev.berth.agent.gpu.Glance;
import dev.berth.agent.gpu.GpuDriver;
import dev.berth.agent.gpu.Sensors;
import dev.berth.agent.gpu.Unavailable;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * NVIDIA's driver. It is opened at the first reading, and again after it was missing or reloaded. Each card is read on
 * a thread of its own, so that a call that hangs costs only that card.
 */
public final class NvmlDriver implements GpuDriver, AutoCloseable {
    /** A card that hangs holds up a glance and then the reading, so a glance gets only a part of the patience. */
    private static final int GLANCES_PER_PATIENCE = 5;

    private sealed interface Roll {
        record Taken(NvmlSession session, String version, int cards) implements Roll {}

        record Failed(DriverException why) implements Roll {}
    }

    private final String libraryName;
    private final Duration patience;
    private final Lane driverLane;
    private final Lane glanceLane;
    private final Map<Integer, Lane> cardLanes = new HashMap<>();

    private int cardCount;

    /** Changed on the driver's lane alone. */
    private volatile @Nullable NvmlSession session;

    /** Uses whichever library the loader finds. {@code patience} is how long an answer is waited for. */
    public NvmlDriver(Duration patience) {
        this(libraryName(), patience);
    }

    public static String libraryName() {
        return System.getenv().getOrDefault("BERTH_NVML_LIBRARY", "libnvidia-ml.so.1");
    }

    public NvmlDriver(String libraryName, Duration patience) {
        this.libraryName = libraryName;
        this.patience = patience;
        this.driverLane = new Lane("nvml", patience);
        this.glanceLane = new Lane("nvml-glance", patience.dividedBy(GLANCES_PER_PATIENCE));
    }

    @Override
    public synchronized DriverReading read() throws DriverException {
        Roll roll = driverLane
                .start(this::callRoll)
                .get()
                .orElseGet(() -> new Roll.Failed(
                        new DriverException(Unavailable.NVML_TIMEOUT, "the NVIDIA driver " + isLate(), null)));
        return switch (roll) {
            case Roll.Failed failed -> throw failed.why();
            case Roll.Taken taken -> new DriverReading(taken.version(), readCards(taken));
        };
    }

    @Override
    public synchronized List<Glance> glance() {
        NvmlSession open = session;
        int cards = cardCount;
        return open == null
                ? List.of()
                : glanceLane.start(() -> open.glance(cards)).get().orElse(List.of());
    }

    /** Empty if the card cannot be reached, or before the first reading. */
    public synchronized Optional<Sensors> sensors(String uuid) {
        return driverLane
                .start(() -> Optional.ofNullable(session).flatMap(open -> open.sensors(uuid)))
                .get()
                .flatMap(Function.identity());
    }

    @Override
    public synchronized void close() {
        cardLanes.values().forEach(Lane::close);
        glanceLane.close();
        var _ = driverLane.start(this::endSession).get();
        driverLane.close();
    }

    /** The open session, which the caller must release. */
    Optional<NvmlSession> borrow() {
        return Optional.ofNullable(session).filter(NvmlSession::acquire);
    }

    private List<CardReading> readCards(Roll.Taken roll) {
        cardCount = roll.cards();
        ProcessLists lists = new ProcessLists(roll.session().library(), roll.version());
        List<Supplier<Optional<CardReading>>> started = IntStream.range(0, roll.cards())
                .mapToObj(index -> cardLanes
                        .computeIfAbsent(index, _ -> new Lane("nvml-" + index, patience))
                        .start(() -> roll.session().read(index, lists)))
                .toList();
        return IntStream.range(0, roll.cards())
                .mapToObj(index -> started.get(index)
                        .get()
                        .orElseGet(() -> NvmlSession.unknown(index, Unavailable.NVML_TIMEOUT, "a query " + isLate())))
                .toList();
    }

    private Roll callRoll() {
        try {
            if (session == null) {
                session = NvmlSession.open(libraryName);
            }
            NvmlLibrary nvml = session.library();
            return new Roll.Taken(
                    session, nvml.text("nvmlSystemGetDriverVersion"), nvml.number("nvmlDeviceGetCount_v2"));
        } catch (NvmlException e) {
            endSession();
            return new Roll.Failed(new DriverException(e.reason(), "no working NVIDIA driver: " + e.getMessage(), e));
        } catch (DriverException e) {
            return new Roll.Failed(e);
        }
    }

    /** Whether there was one. */
    private boolean endSession() {
        NvmlSession ended = session;
        session = null;
        if (ended != null) {
            ended.release();
        }
        return ended != null;
    }

    private String isLate() {
        return "has not answered within " + patience.toMillis() + " ms";
    }
}
