package dev.berth.agent.gpu.nvml;

import com.sun.jna.Pointer;
import dev.berth.agent.gpu.ClockReading;
import dev.berth.agent.gpu.GpuSetting;
import dev.berth.agent.gpu.PowerDriver;
import dev.berth.agent.gpu.SensorReading;
import dev.berth.agent.gpu.SensorSample;
import dev.berth.agent.gpu.SettingRange;
import dev.berth.agent.gpu.SettingRefusedException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Implements {@link PowerDriver} with NVML. It borrows the driver's open session, and holds no lock during a call. */
public final class NvmlPower implements PowerDriver {
    private static final int NO_PERMISSION = 4;
    private static final int CLOCK_GRAPHICS = 0;
    private static final int CLOCK_MEMORY = 2;

    /** The clock event reason "applications clocks setting", which is somebody's choice and no throttling. */
    private static final long CLOCKS_SETTING = 2;

    /** nvmlPciInfo_t, in ints. Its domain, bus and device follow 16 bytes of text. */
    private static final int PCI_INFO_INTS = 17;

    private static final int MOST_CLOCKS = 1024;

    private final NvmlDriver driver;
    private final Map<String, NvmlSensors> sensors = new ConcurrentHashMap<>();

    private final Map<String, SettingRange> ranges = new ConcurrentHashMap<>();
    private final Map<String, String> busIds = new ConcurrentHashMap<>();
    private final Map<GpuExecutor, RepeatedQuery<Map<String, SensorReading>>> queries = new HashMap<>();

    public NvmlPower(NvmlDriver driver) {
        this.driver = driver;
    }

    private record Device(NvmlSession session, Pointer handle) implements AutoCloseable {
        NvmlLibrary nvml() {
            return session.library();
        }

        @Override
        public void close() {
            session.release();
        }
    }

    @Override
    public Map<String, SensorReading> readSensors(Set<String> uuids, Set<String> withClocks) {
        NvmlTimeouts timeouts = new NvmlTimeouts(driver.timeouts().poll(), NvmlTimeouts.SLOW_CALL);
        Map<GpuExecutor, String> asked = new HashMap<>();
        uuids.forEach(uuid -> asked.put(driver.executor(uuid), uuid));
        queries.keySet().retainAll(asked.keySet());
        asked.forEach((executor, uuid) -> queries.computeIfAbsent(executor, RepeatedQuery::new)
                .start(() -> Map.of(uuid, read(uuid, withClocks.contains(uuid))), timeouts));
        Map<String, SensorReading> readings = new HashMap<>();
        queries.values().forEach(query -> query.finish().ifPresent(answer -> readings.putAll(answer.value())));
        uuids.forEach(uuid -> readings.computeIfAbsent(uuid, _ -> reading(uuid, SensorSample.NONE, Map.of())));
        return readings;
    }

    @Override
    public void execute(String uuid, Runnable task) {
        var _ = driver.executor(uuid)
                .submit(
                        () -> {
                            task.run();
                            return true;
                        },
                        NvmlTimeouts.SLOW_CALL);
    }

    private SensorReading read(String uuid, boolean withClocks) {
        if (!ranges.containsKey(uuid)) {
            range(uuid).ifPresent(range -> ranges.put(uuid, range));
            busId(uuid).ifPresent(busId -> busIds.put(uuid, busId));
        }
        Map<GpuSetting, ClockReading> clocks = new EnumMap<>(GpuSetting.class);
        for (GpuSetting setting : GpuSetting.CLOCKS) {
            if (withClocks
                    && ranges.getOrDefault(uuid, SettingRange.UNKNOWN)
                                    .table(setting)
                                    .size()
                            > 1) {
                clock(uuid, setting).ifPresent(clock -> clocks.put(setting, clock));
            }
        }
        return reading(uuid, sample(uuid), clocks);
    }

    private SensorReading reading(String uuid, SensorSample sample, Map<GpuSetting, ClockReading> clocks) {
        return new SensorReading(
                ranges.getOrDefault(uuid, SettingRange.UNKNOWN), Optional.ofNullable(busIds.get(uuid)), sample, clocks);
    }

    private Optional<SettingRange> range(String uuid) {
        try (Device device = device(uuid)) {
            List<Integer> memory = table(device, "nvmlDeviceGetSupportedMemoryClocks", List.of());
            List<Integer> graphics = memory.isEmpty()
                    ? List.of()
                    : table(device, "nvmlDeviceGetSupportedGraphicsClocks", List.of(memory.getLast()));
            return Optional.of(new SettingRange(topMHz(device), graphics, memory, watts(device)));
        } catch (NvmlException e) {
            return Optional.empty();
        }
    }

    private Optional<String> busId(String uuid) {
        try (Device device = device(uuid)) {
            int[] info = new int[PCI_INFO_INTS];
            device.nvml().call("nvmlDeviceGetPciInfo_v3", device.handle(), info);
            return Optional.of("%04x:%02x:%02x.0".formatted(info[4], info[5], info[6]));
        } catch (NvmlException e) {
            return Optional.empty();
        }
    }

    private SensorSample sample(String uuid) {
        try (Device device = device(uuid)) {
            return sensors.computeIfAbsent(uuid, _ -> new NvmlSensors()).read(device.nvml(), device.handle());
        } catch (NvmlException e) {
            return SensorSample.NONE;
        }
    }

    private Optional<ClockReading> clock(String uuid, GpuSetting clock) {
        try (Device device = device(uuid)) {
            int type = clock == GpuSetting.MemoryClock ? CLOCK_MEMORY : CLOCK_GRAPHICS;
            int mhz = device.nvml().number("nvmlDeviceGetClockInfo", device.handle(), type);
            // Drivers before 535 lack this function's newer name.
            long reasons = NvmlSensors.word(device.nvml(), "nvmlDeviceGetCurrentClocksThrottleReasons", device.handle())
                    .orElse(0);
            return Optional.of(new ClockReading(mhz, (reasons & ~CLOCKS_SETTING) != 0));
        } catch (NvmlException e) {
            return Optional.empty();
        }
    }

    @Override
    public OptionalLong get(String uuid, GpuSetting setting) throws SettingRefusedException {
        try (Device device = device(uuid)) {
            return switch (setting) {
                case GraphicsClock, MemoryClock -> OptionalLong.empty();
                case PowerLimit ->
                    OptionalLong.of(device.nvml().number("nvmlDeviceGetPowerManagementLimit", device.handle()));
                case PersistenceMode ->
                    OptionalLong.of(device.nvml().number("nvmlDeviceGetPersistenceMode", device.handle()));
            };
        } catch (NvmlException e) {
            throw refusal(e);
        }
    }

    @Override
    public void set(String uuid, GpuSetting setting, OptionalLong value) throws SettingRefusedException {
        try (Device device = device(uuid)) {
            switch (setting) {
                case GraphicsClock -> lock(device, "GpuLockedClocks", value);
                case MemoryClock -> lock(device, "MemoryLockedClocks", value);
                case PowerLimit ->
                    device.nvml().call("nvmlDeviceSetPowerManagementLimit", device.handle(), (int) value.orElseThrow());
                case PersistenceMode ->
                    device.nvml().call("nvmlDeviceSetPersistenceMode", device.handle(), (int) value.orElseThrow());
            }
        } catch (NvmlException e) {
            throw refusal(e);
        }
    }

    /**
     * Sets or removes a clock ceiling. The floor is the lowest supported clock, so that an idle GPU can still slow down
     * by itself.
     */
    private static void lock(Device device, String clocks, OptionalLong ceilingMHz) throws NvmlException {
        if (ceilingMHz.isEmpty()) {
            device.nvml().call("nvmlDeviceReset" + clocks, device.handle());
            return;
        }
        List<Integer> table = table(device, "nvmlDeviceGetSupportedMemoryClocks", List.of());
        if (clocks.startsWith("Gpu") && !table.isEmpty()) {
            table = table(device, "nvmlDeviceGetSupportedGraphicsClocks", List.of(table.getLast()));
        }
        device.nvml().call("nvmlDeviceSet" + clocks, device.handle(), table.isEmpty() ? 0 : table.getFirst(), (int)
                ceilingMHz.getAsLong());
    }

    private static List<Integer> table(Device device, String function, List<Integer> leading) throws NvmlException {
        int[] count = {MOST_CLOCKS};
        int[] clocks = new int[MOST_CLOCKS];
        List<Object> arguments = new ArrayList<>(List.of(device.handle()));
        arguments.addAll(leading);
        arguments.add(count);
        arguments.add(clocks);
        try {
            device.nvml().call(function, arguments.toArray());
        } catch (NvmlException e) {
            return ifLasting(e, List.of());
        }
        return Arrays.stream(clocks).limit(count[0]).sorted().boxed().toList();
    }

    private static OptionalInt topMHz(Device device) throws NvmlException {
        try {
            return OptionalInt.of(device.nvml().number("nvmlDeviceGetMaxClockInfo", device.handle(), CLOCK_GRAPHICS));
        } catch (NvmlException e) {
            return ifLasting(e, OptionalInt.empty());
        }
    }

    private static Optional<SettingRange.Watts> watts(Device device) throws NvmlException {
        int[] lowest = new int[1];
        try {
            device.nvml().call("nvmlDeviceGetPowerManagementLimitConstraints", device.handle(), lowest, new int[1]);
            int standard = device.nvml().number("nvmlDeviceGetPowerManagementDefaultLimit", device.handle());
            return Optional.of(new SettingRange.Watts(Math.ceilDiv(lowest[0], 1000), standard / 1000));
        } catch (NvmlException e) {
            return ifLasting(e, Optional.empty());
        }
    }

    /** The handle is asked for each time, because a reloaded driver knows none of the old ones. */
    private Device device(String uuid) throws NvmlException {
        NvmlSession session =
                driver.borrow().orElseThrow(() -> new NvmlException("nvmlInit_v2", NvmlException.DRIVER_NOT_LOADED));
        try {
            return new Device(session, session.device(uuid));
        } catch (NvmlException e) {
            session.release();
            throw e;
        }
    }

    private static <T> T ifLasting(NvmlException e, T absent) throws NvmlException {
        if (!isLasting(e)) {
            throw e;
        }
        return absent;
    }

    private static boolean isLasting(NvmlException e) {
        return NvmlException.isNotOffered(e.code()) || e.code() == NO_PERMISSION;
    }

    private static SettingRefusedException refusal(NvmlException e) {
        return new SettingRefusedException(e.getMessage(), isLasting(e));
    }
}
