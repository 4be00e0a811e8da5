package dev.berth.agent.nvml;

import dev.berth.agent.gpu.CardReading;
import dev.berth.agent.gpu.DriverException;
import dev.berth.agent.gpu.DriverReading;
import dev.berth.agent.gpu.Glance;
import dev.berth.agent.gpu.GpuDriver;
import dev.berth.agent.gpu.Sensors;
import dev.berth.agent.gpu.Unavailable;
import dev.berth.agent.gpu.XidEvent;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * NVIDIA's driver. It is opened at the first reading, and again after it was missing or reloaded. Each card is read on
 * a thread of its own, so that a call that hangs costs only that card.
 */
public final class NvmlDriver implements GpuDriver, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(NvmlDriver.class);

    /** A card that hangs holds up a glance and then the reading, so a glance gets only a part of the patience. */
    private static final int GLANCES_PER_PATIENCE = 5;

    /** Opening the driver and every GPU takes much longer than a query, and must not make healthy GPUs look hung. */
    private static final Duration REOPEN_PATIENCE = Duration.ofSeconds(5);

    private sealed interface Roll {
        record Taken(NvmlSession session, String version, int cards) implements Roll {}

        record Failed(DriverException why) implements Roll {}
    }

    private final String libraryName;
    private final Duration patience;
    private final Lane driverLane = new Lane("nvml");
    private final Lane glanceLane = new Lane("nvml-glance");
    private final Map<Integer, Lane> cardLanes = new HashMap<>();
    private final Queue<XidEvent> xids = new ConcurrentLinkedQueue<>();
    private final Map<Integer, String> uuidByIndex = new HashMap<>();

    private int cardCount;
    private Set<String> closedUuids = Set.of();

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
    }

    @Override
    public synchronized DriverReading read() throws DriverException {
        return read(patience);
    }

    private DriverReading read(Duration wait) throws DriverException {
        Roll roll = driverLane
                .start(this::callRoll, wait)
                .get()
                .orElseGet(() -> new Roll.Failed(
                        new DriverException(Unavailable.NVML_TIMEOUT, "the NVIDIA driver " + isLate(), null)));
        return switch (roll) {
            case Roll.Failed failed -> throw failed.why();
            case Roll.Taken taken -> new DriverReading(taken.version(), readCards(taken, wait));
        };
    }

    @Override
    public synchronized List<Glance> glance() {
        NvmlSession open = session;
        int cards = cardCount;
        return open == null || !closedUuids.isEmpty()
                ? List.of()
                : glanceLane
                        .start(() -> open.glance(cards), patience.dividedBy(GLANCES_PER_PATIENCE))
                        .get()
                        .orElse(List.of());
    }

    @Override
    public synchronized List<XidEvent> takeXids() {
        List<XidEvent> taken = new ArrayList<>();
        for (XidEvent xid = xids.poll(); xid != null; xid = xids.poll()) {
            taken.add(xid);
        }
        return taken;
    }

    /** NVML cannot close one GPU. So the session is ended, and a new one opens the other GPUs at once. */
    @Override
    public synchronized void keepClosed(Set<String> uuids) {
        closedUuids = Set.copyOf(uuids);
        NvmlSession open = session;
        if (open == null || uuidByIndex.keySet().stream().filter(this::isClosed).noneMatch(open::hasOpened)) {
            return;
        }
        Duration wait = Collections.max(List.of(patience, REOPEN_PATIENCE));
        if (driverLane.start(this::endSessionIfIdle, wait).get().orElse(false)) {
            try {
                read(wait);
            } catch (DriverException e) {
                LOG.debug("The next reading will report that the driver did not open again", e);
            }
        }
    }

    /** Empty if the card cannot be reached, or before the first reading. */
    public synchronized Optional<Sensors> sensors(String uuid) {
        return driverLane
                .start(() -> Optional.ofNullable(session).flatMap(open -> open.sensors(uuid)), patience)
                .get()
                .flatMap(Function.identity());
    }

    @Override
    public synchronized void close() {
        cardLanes.values().forEach(Lane::close);
        glanceLane.close();
        var _ = driverLane.start(this::endSession, patience).get();
        driverLane.close();
    }

    /** The open session, which the caller must release. */
    Optional<NvmlSession> borrow() {
        return Optional.ofNullable(session).filter(NvmlSession::acquire);
    }

    private List<CardReading> readCards(Roll.Taken roll, Duration wait) {
        if (roll.cards() != cardCount) {
            // A GPU has come or gone, so the indexes may have moved.
            uuidByIndex.clear();
            cardCount = roll.cards();
        }
        ProcessLists lists = new ProcessLists(roll.session().library(), roll.version());
        List<Supplier<CardReading>> started = IntStream.range(0, roll.cards())
                .mapToObj(index -> startReading(roll.session(), index, lists, wait))
                .toList();
        List<CardReading> readings = started.stream().map(Supplier::get).toList();
        for (CardReading reading : readings) {
            switch (reading) {
                case CardReading.Measured gpu -> uuidByIndex.put(gpu.index(), gpu.uuid());
                case CardReading.Failed gpu -> gpu.uuid().ifPresent(uuid -> uuidByIndex.put(gpu.index(), uuid));
            }
        }
        return readings;
    }

    private Supplier<CardReading> startReading(NvmlSession open, int index, ProcessLists lists, Duration wait) {
        if (isClosed(index)) {
            return () -> new CardReading.Failed(
                    index,
                    Optional.ofNullable(uuidByIndex.get(index)),
                    Optional.empty(),
                    Unavailable.CLOSED_FOR_RESET,
                    "it is closed, so that it can be reset");
        }
        Supplier<Optional<CardReading>> answer = cardLanes
                .computeIfAbsent(index, _ -> new Lane("nvml-" + index))
                .start(() -> open.read(index, lists), wait);
        return () -> answer.get()
                .orElseGet(() -> NvmlSession.unknown(index, Unavailable.NVML_TIMEOUT, "a query " + isLate()));
    }

    private boolean isClosed(int index) {
        String uuid = uuidByIndex.get(index);
        return uuid != null && closedUuids.contains(uuid);
    }

    private Roll callRoll() {
        try {
            if (session == null) {
                session = NvmlSession.open(libraryName);
            }
            xids.addAll(session.pollXids());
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

    /** NVML counts its users, so a new session beside one that has not ended would keep every GPU open. */
    private boolean endSessionIfIdle() {
        NvmlSession open = session;
        if (open == null) {
            return false;
        }
        xids.addAll(open.pollXids());
        boolean ended = open.endIfIdle();
        if (ended) {
            session = null;
        }
        return ended;
    }

    private String isLate() {
        return "has not answered within " + patience.toMillis() + " ms";
    }
}
