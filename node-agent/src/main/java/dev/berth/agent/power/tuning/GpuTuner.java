package dev.berth.agent.power.tuning;

import dev.berth.agent.gpu.GpuSetting;
import dev.berth.agent.gpu.PowerDriver;
import dev.berth.agent.gpu.SettingRefusedException;
import dev.berth.agent.host.Journal;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Applies the wanted settings to one GPU, and restores its other settings from the journal. One thread calls it at a
 * time.
 */
final class GpuTuner {
    private final String uuid;
    private final PowerDriver driver;
    private final Journal journal;
    private final Map<GpuSetting, Long> applied = new ConcurrentHashMap<>();
    private final Set<GpuSetting> abandoned = ConcurrentHashMap.newKeySet();
    private final Map<GpuSetting, String> refused = new ConcurrentHashMap<>();

    GpuTuner(String uuid, PowerDriver driver, Journal journal) {
        this.uuid = uuid;
        this.driver = driver;
        this.journal = journal;
    }

    /** Returns a line for each change that failed and is worth another try. */
    List<String> apply(Map<GpuSetting, Long> wanted) throws IOException {
        List<String> problems = new ArrayList<>();
        IOException unwritten = null;
        for (GpuSetting setting : GpuSetting.values()) {
            Long value = wanted.get(setting);
            try {
                if (abandoned.contains(setting)) {
                    forget(setting);
                    abandoned.remove(setting);
                } else if (value == null || refused.containsKey(setting)) {
                    restore(setting);
                } else if (!value.equals(applied.get(setting))) {
                    change(setting, value);
                }
            } catch (SettingRefusedException e) {
                problems.add(line(setting, e));
            } catch (IOException e) {
                // A full disk must not keep the other settings from being restored.
                unwritten = e;
            }
        }
        if (unwritten != null) {
            throw unwritten;
        }
        return problems;
    }

    /** Returns the settings that the GPU has refused. They are not tried again until {@link #forgetRefusals}. */
    Map<GpuSetting, String> refusals() {
        return new TreeMap<>(refused);
    }

    void forgetRefusals() {
        refused.clear();
    }

    /** Returns the value that was last applied, unless the setting has been restored since. Any thread may ask. */
    OptionalLong applied(GpuSetting setting) {
        Long value = applied.get(setting);
        return value == null ? OptionalLong.empty() : OptionalLong.of(value);
    }

    /**
     * Notes that an administrator has changed the setting, so that the next {@link #apply} leaves it alone. Any thread
     * may call this.
     */
    void abandon(GpuSetting setting) {
        abandoned.add(setting);
    }

    private void change(GpuSetting setting, long value) throws SettingRefusedException, IOException {
        Optional<Journal.Entry> known = journal.find(setting.name(), uuid);
        applied.remove(setting);
        try {
            OptionalLong current = driver.get(uuid, setting);
            OptionalLong found = known.filter(entry -> !isChangedByOthers(entry, current))
                    .map(Journal.Entry::found)
                    .orElse(current);
            // An administrator's lower power limit may be protecting a circuit, so it is never raised.
            long target = setting == GpuSetting.PowerLimit ? Math.min(value, found.orElse(value)) : value;
            if (found.equals(OptionalLong.of(target))) {
                restore(setting);
            } else {
                // After a crash around the setter, either the old value or the new one is in force.
                List<Long> written = current.isPresent() ? List.of(current.getAsLong(), target) : List.of();
                journal.replace(new Journal.Entry(setting.name(), uuid, found, written));
                driver.set(uuid, setting, OptionalLong.of(target));
            }
            applied.put(setting, value);
        } catch (SettingRefusedException e) {
            if (!e.lasting()) {
                throw e;
            }
            refused.put(setting, line(setting, e));
            if (known.isEmpty()) {
                forget(setting);
            }
        }
    }

    private void restore(GpuSetting setting) throws SettingRefusedException, IOException {
        applied.remove(setting);
        Optional<Journal.Entry> entry = journal.find(setting.name(), uuid);
        if (entry.isPresent()) {
            if (!isChangedByOthers(entry.get(), driver.get(uuid, setting))) {
                driver.set(uuid, setting, entry.get().found());
            }
            forget(setting);
        }
    }

    private void forget(GpuSetting setting) throws IOException {
        applied.remove(setting);
        journal.drop(new Journal.Entry(setting.name(), uuid, OptionalLong.empty()));
    }

    private static boolean isChangedByOthers(Journal.Entry entry, OptionalLong current) {
        return current.isPresent()
                && !entry.written().isEmpty()
                && !entry.written().contains(current.getAsLong());
    }

    private String line(GpuSetting setting, SettingRefusedException refusal) {
        return "%s of %s: %s".formatted(setting, uuid, refusal.getMessage());
    }
}
