package dev.berth.agent.gpu.nvml;

import dev.berth.agent.gpu.DriverException;
import dev.berth.agent.gpu.DriverReading;
import dev.berth.agent.gpu.GpuDriver;
import dev.berth.agent.gpu.GpuReading;
import dev.berth.agent.gpu.GpuSensors;
import dev.berth.agent.gpu.QuickSample;
import dev.berth.agent.gpu.UnavailableReason;
import dev.berth.agent.gpu.XidEvent;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * NVIDIA's driver. It is opened at the first reading, and again after it was missing or reloaded. Each GPU has an
 * executor of its own, so a call that hangs costs only that GPU.
 */
public final class NvmlDriver implements GpuDriver, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(NvmlDriver.class);
    private static final int NO_INDEX = -1;
    private static final int VERSION_MISMATCH = 18;
    private static final Duration LASTING = Duration.ofMinutes(1);

    /** What the driver as a whole answered. */
    private sealed interface DriverState {
        record Open(NvmlSession session, String version, int gpuCount) implements DriverState {}

        record Failed(DriverException why) implements DriverState {}
    }

    private final Supplier<String> libraryName;
    private final NvmlTimeouts timeouts;
    private final GpuExecutor driverExecutor = new GpuExecutor("nvml");

    /** Waking a thread for each GPU would cost more than the samples. While this one hangs, each poll reads in full. */
    private final GpuExecutor quickSampler = new GpuExecutor("quick-samples");

    private final LinkReader links = new LinkReader();
    private final Map<Integer, GpuExecutor> executors = new ConcurrentHashMap<>();
    private final Map<Integer, String> uuidByIndex = new ConcurrentHashMap<>();
    private final Map<Integer, RepeatedQuery<GpuReading>> queries = new HashMap<>();
    private final Queue<XidEvent> xids = new ConcurrentLinkedQueue<>();
    private DriverState.@Nullable Open lastState;
    private Set<String> closedUuids = Set.of();
    private boolean unloaded;
    private volatile OptionalLong mismatchSinceNanos = OptionalLong.empty();

    /** Only the driver's executor changes this. */
    private volatile @Nullable NvmlSession session;

    public NvmlDriver(String libraryName, NvmlTimeouts timeouts) {
        this(() -> libraryName, timeouts);
    }

    /** The library's name is asked for whenever the driver is opened, because an upgrade changes it. */
    public NvmlDriver(Supplier<String> libraryName, NvmlTimeouts timeouts) {
        this.libraryName = libraryName;
        this.timeouts = timeouts;
    }

    @Override
    public synchronized DriverReading read() throws DriverException {
        if (unloaded) {
            throw new DriverException(UnavailableReason.DRIVER_UPGRADE, "the driver is being upgraded", null);
        }
        return read(timeouts);
    }

    @Override
    public synchronized void keepUnloaded(boolean wanted) {
        unloaded = wanted;
        NvmlSession open = session;
        if (wanted && open != null) {
            open.unloadAtEnd();
            lastState = null;
            var _ = driverExecutor.call(this::endSession, NvmlTimeouts.SLOW_CALL);
        }
    }

    /** Whether the library has long been of another version than the kernel's driver. Only a restart brings a new one. */
    public boolean needsRestart() {
        return mismatchSinceNanos.stream().anyMatch(since -> System.nanoTime() - since > LASTING.toNanos());
    }

    private DriverReading read(NvmlTimeouts limits) throws DriverException {
        DriverState state = driverExecutor
                .call(this::queryDriver, limits.query())
                .orElseGet(() -> new DriverState.Failed(new DriverException(
                        UnavailableReason.NVML_TIMEOUT, describeTimeout("the NVIDIA driver"), null)));
        return switch (state) {
            case DriverState.Failed failed -> throw failed.why();
            case DriverState.Open open -> readGpus(open, limits);
        };
    }

    @Override
    public synchronized List<QuickSample> quickSample() {
        DriverState.Open open = lastState;
        if (open == null
                || !closedUuids.isEmpty()
                || !executors.values().stream().allMatch(GpuExecutor::isIdle)) {
            return List.of();
        }
        return quickSampler
                .call(() -> open.session().quickSamples(open.gpuCount()), timeouts.poll())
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
        if (driverExecutor.call(this::endSessionIfIdle, NvmlTimeouts.SLOW_CALL).orElse(false)) {
            try {
                read(NvmlTimeouts.waitingFor(NvmlTimeouts.SLOW_CALL));
            } catch (DriverException e) {
                LOG.debug("The next reading will report that the driver did not open again", e);
            }
        }
    }

    /** Reads the sensors that {@code inspect} prints. The result is empty if the GPU cannot be reached. */
    public Optional<GpuSensors> sensors(String uuid) {
        return executor(uuid)
                .call(() -> Optional.ofNullable(session).flatMap(open -> open.sensors(uuid)), timeouts.query())
                .flatMap(Function.identity());
    }

    @Override
    public synchronized void close() {
        executors.values().forEach(GpuExecutor::close);
        quickSampler.close();
        links.close();
        var _ = driverExecutor.call(this::endSession, timeouts.query());
        driverExecutor.close();
    }

    /** Returns the open session, which the caller must release. */
    Optional<NvmlSession> borrow() {
        return Optional.ofNullable(session).filter(NvmlSession::acquire);
    }

    NvmlTimeouts timeouts() {
        return timeouts;
    }

    /** Returns the GPU's executor. GPUs that no reading has found share one, on which their calls fail. */
    GpuExecutor executor(String uuid) {
        return executor(uuidByIndex.entrySet().stream()
                .filter(entry -> entry.getValue().equals(uuid))
                .mapToInt(Map.Entry::getKey)
                .findFirst()
                .orElse(NO_INDEX));
    }

    private GpuExecutor executor(int index) {
        return executors.computeIfAbsent(index, _ -> new GpuExecutor("gpu-" + index));
    }

    private DriverReading readGpus(DriverState.Open open, NvmlTimeouts limits) {
        if (!open.equals(lastState)) {
            queries.clear();
        }
        if (lastState != null && open.gpuCount() != lastState.gpuCount()) {
            // A GPU has come or gone, so the indexes may have moved.
            uuidByIndex.clear();
        }
        lastState = open;
        queries.keySet().removeIf(this::isClosed);
        ProcessLists lists = new ProcessLists(open.session().library(), open.version());
        IntStream.range(0, open.gpuCount())
                .filter(index -> !isClosed(index))
                .forEach(index -> queries.computeIfAbsent(index, _ -> new RepeatedQuery<>(executor(index)))
                        .start(() -> open.session().read(index, lists), limits));
        List<GpuReading> readings = new ArrayList<>();
        Map<String, Integer> ages = new HashMap<>();
        for (int index = 0; index < open.gpuCount(); index++) {
            RepeatedQuery.Answer<GpuReading> answer = finishReading(index);
            readings.add(answer.value());
            Optional<String> uuid = switch (answer.value()) {
                case GpuReading.Measured gpu -> Optional.of(gpu.uuid());
                case GpuReading.Failed gpu -> gpu.uuid();
            };
            if (uuid.isPresent()) {
                uuidByIndex.put(index, uuid.get());
                ages.put(uuid.get(), answer.age());
            }
        }
        Map<Integer, String> measured = new HashMap<>();
        for (GpuReading reading : readings) {
            if (reading instanceof GpuReading.Measured gpu) {
                measured.put(gpu.index(), gpu.uuid());
            }
        }
        return new DriverReading(open.version(), readings, ages, links.read(open.session(), measured, limits));
    }

    private RepeatedQuery.Answer<GpuReading> finishReading(int index) {
        RepeatedQuery<GpuReading> query = queries.get(index);
        if (query == null) {
            return new RepeatedQuery.Answer<>(
                    new GpuReading.Failed(
                            index,
                            Optional.ofNullable(uuidByIndex.get(index)),
                            Optional.empty(),
                            UnavailableReason.CLOSED_FOR_RESET,
                            "it is closed, so that it can be reset"),
                    0);
        }
        return query.finish()
                .orElseGet(() -> new RepeatedQuery.Answer<>(
                        NvmlSession.unknown(index, UnavailableReason.NVML_TIMEOUT, describeTimeout("a query")), 0));
    }

    private boolean isClosed(int index) {
        String uuid = uuidByIndex.get(index);
        return uuid != null && closedUuids.contains(uuid);
    }

    private DriverState queryDriver() {
        try {
            if (session == null) {
                session = NvmlSession.open(libraryName.get());
            }
            xids.addAll(session.pollXids());
            mismatchSinceNanos = OptionalLong.empty();
            NvmlLibrary nvml = session.library();
            return new DriverState.Open(
                    session, nvml.text("nvmlSystemGetDriverVersion"), nvml.number("nvmlDeviceGetCount_v2"));
        } catch (NvmlException e) {
            mismatchSinceNanos = e.code() == VERSION_MISMATCH
                    ? OptionalLong.of(mismatchSinceNanos.orElse(System.nanoTime()))
                    : OptionalLong.empty();
            endSession();
            return new DriverState.Failed(
                    new DriverException(e.reason(), "no working NVIDIA driver: " + e.getMessage(), e));
        } catch (DriverException e) {
            return new DriverState.Failed(e);
        }
    }

    /** Ends the session, and returns whether there was one. */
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

    private String describeTimeout(String subject) {
        return subject + " has not answered within " + timeouts.query().toMillis() + " ms";
    }
}
