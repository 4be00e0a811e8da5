package dev.berth.agent.tuning;

import dev.berth.agent.gpu.Knob;
import dev.berth.agent.gpu.PowerDriver;
import dev.berth.agent.gpu.SettingRefused;
import dev.berth.agent.journal.Journal;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;

/** Brings one card to the values wanted, and each other knob back to what the journal holds. One thread calls it at a time. */
final class CardTuner {
    private final String uuid;
    private final PowerDriver driver;
    private final Journal journal;
    private final Map<Knob, Long> applied = new ConcurrentHashMap<>();
    private final Set<Knob> abandoned = ConcurrentHashMap.newKeySet();
    private final Map<Knob, String> refused = new ConcurrentHashMap<>();

    CardTuner(String uuid, PowerDriver driver, Journal journal) {
        this.uuid = uuid;
        this.driver = driver;
        this.journal = journal;
    }

    /** Returns a line for each change that failed and is worth another try. */
    List<String> apply(Map<Knob, Long> wanted) throws IOException {
        List<String> problems = new ArrayList<>();
        IOException unwritten = null;
        for (Knob knob : Knob.values()) {
            Long value = wanted.get(knob);
            try {
                if (abandoned.contains(knob)) {
                    forget(knob);
                    abandoned.remove(knob);
                } else if (value == null || refused.containsKey(knob)) {
                    restore(knob);
                } else if (!value.equals(applied.get(knob))) {
                    change(knob, value);
                }
            } catch (SettingRefused e) {
                problems.add(line(knob, e));
            } catch (IOException e) {
                // A full disk must not keep the other knobs from being restored.
                unwritten = e;
            }
        }
        if (unwritten != null) {
            throw unwritten;
        }
        return problems;
    }

    /** What the card will not do, and is not asked again until {@link #forgetRefusals}. */
    Map<Knob, String> refusals() {
        return new TreeMap<>(refused);
    }

    void forgetRefusals() {
        refused.clear();
    }

    /** The value that was last put in force, if the knob has not been restored since. Any thread may ask. */
    OptionalLong applied(Knob knob) {
        Long value = applied.get(knob);
        return value == null ? OptionalLong.empty() : OptionalLong.of(value);
    }

    /** Somebody else has set the knob, so the next {@link #apply} leaves it as it is. Any thread may call this. */
    void abandon(Knob knob) {
        abandoned.add(knob);
    }

    private void change(Knob knob, long value) throws SettingRefused, IOException {
        Optional<Journal.Entry> known = journal.find(knob.name(), uuid);
        applied.remove(knob);
        try {
            OptionalLong current = driver.get(uuid, knob);
            OptionalLong found = known.filter(entry -> !isChangedByOthers(entry, current))
                    .map(Journal.Entry::found)
                    .orElse(current);
            // An administrator's lower power limit may be protecting a circuit, so it is never raised.
            long target = knob == Knob.PowerLimit ? Math.min(value, found.orElse(value)) : value;
            if (found.equals(OptionalLong.of(target))) {
                restore(knob);
            } else {
                // After a crash around the setter, either the old value or the new one is in force.
                List<Long> written = current.isPresent() ? List.of(current.getAsLong(), target) : List.of();
                journal.replace(new Journal.Entry(knob.name(), uuid, found, written));
                driver.set(uuid, knob, OptionalLong.of(target));
            }
            applied.put(knob, value);
        } catch (SettingRefused e) {
            if (!e.lasting()) {
                throw e;
            }
            refused.put(knob, line(knob, e));
            if (known.isEmpty()) {
                forget(knob);
            }
        }
    }

    private void restore(Knob knob) throws SettingRefused, IOException {
        applied.remove(knob);
        Optional<Journal.Entry> entry = journal.find(knob.name(), uuid);
        if (entry.isPresent()) {
            if (!isChangedByOthers(entry.get(), driver.get(uuid, knob))) {
                driver.set(uuid, knob, entry.get().found());
            }
            forget(knob);
        }
    }

    private void forget(Knob knob) throws IOException {
        applied.remove(knob);
        journal.drop(new Journal.Entry(knob.name(), uuid, OptionalLong.empty()));
    }

    private static boolean isChangedByOthers(Journal.Entry entry, OptionalLong current) {
        return current.isPresent()
                && !entry.written().isEmpty()
                && !entry.written().contains(current.getAsLong());
    }

    private String line(Knob knob, SettingRefused refusal) {
        return "%s of %s: %s".formatted(knob, uuid, refusal.getMessage());
    }
}
