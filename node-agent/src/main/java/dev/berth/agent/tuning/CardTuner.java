package dev.berth.agent.tuning;

import dev.berth.agent.gpu.Knob;
import dev.berth.agent.gpu.PowerDriver;
import dev.berth.agent.gpu.SettingRefused;
import dev.berth.agent.journal.Journal;
import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;

/** Brings one card to the values wanted, and each other knob back to what the journal holds. One thread calls it at a time. */
final class CardTuner {
    private final String uuid;
    private final PowerDriver driver;
    private final Journal journal;
    private final Map<Knob, Long> applied = new EnumMap<>(Knob.class);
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
                if (value == null || refused.containsKey(knob)) {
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

    private void change(Knob knob, long value) throws SettingRefused, IOException {
        Optional<Journal.Entry> known = journal.find(knob.name(), uuid);
        applied.remove(knob);
        try {
            OptionalLong found = known.isPresent() ? known.get().found() : driver.get(uuid, knob);
            // An administrator's lower power limit may be protecting a circuit, so it is never raised.
            long target = knob == Knob.PowerLimit ? Math.min(value, found.orElse(value)) : value;
            if (found.equals(OptionalLong.of(target))) {
                restore(knob);
            } else {
                journal.record(new Journal.Entry(knob.name(), uuid, found));
                driver.set(uuid, knob, OptionalLong.of(target));
            }
            applied.put(knob, value);
        } catch (SettingRefused e) {
            if (!e.lasting()) {
                throw e;
            }
            refused.put(knob, line(knob, e));
            if (known.isEmpty()) {
                journal.drop(new Journal.Entry(knob.name(), uuid, OptionalLong.empty()));
            }
        }
    }

    private void restore(Knob knob) throws SettingRefused, IOException {
        applied.remove(knob);
        Optional<Journal.Entry> entry = journal.find(knob.name(), uuid);
        if (entry.isPresent()) {
            driver.set(uuid, knob, entry.get().found());
            journal.drop(entry.get());
        }
    }

    private String line(Knob knob, SettingRefused refusal) {
        return "%s of %s: %s".formatted(knob, uuid, refusal.getMessage());
    }
}
