package dev.berth.agent.tuning;

import dev.berth.agent.cpu.CpuFrequency;
import dev.berth.agent.gpu.Knob;
import dev.berth.agent.gpu.PowerDriver;
import dev.berth.agent.journal.Journal;
import dev.berth.agent.power.CardSetting;
import dev.berth.agent.power.Plan;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ExecutorService;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Makes the cards and the cores follow a plan. Whatever the journal holds and the plan does not ask for is restored. */
final class Tuners {
    static final Plan AS_FOUND = new Plan(Map.of(), Map.of(), false);

    private static final Set<String> KNOBS =
            Stream.of(Knob.values()).map(Knob::name).collect(Collectors.toSet());

    private record Tuned(CardTuner tuner, Lane<Map<Knob, Long>> lane) {}

    private final PowerDriver driver;
    private final Journal journal;
    private final ExecutorService threads;
    private final Map<String, Tuned> cards = new TreeMap<>();
    private final Lane<Map<String, Double>> cores;
    private boolean journalRead;

    Tuners(PowerDriver driver, Journal journal, CpuFrequency frequency, ExecutorService threads) {
        this.driver = driver;
        this.journal = journal;
        this.threads = threads;
        this.cores = new Lane<>("the CPUs' frequency", threads, frequency::apply);
    }

    /** Returns at once. Under {@code persistent}, each card of the plan has persistence mode on. */
    List<Trouble> follow(Plan plan, boolean persistent, Duration now) {
        if (!journalRead) {
            try {
                journal.entries().stream()
                        .filter(entry -> KNOBS.contains(entry.setting()))
                        .forEach(entry -> tuned(entry.target()));
                journalRead = true;
            } catch (IOException e) {
                return List.of(Trouble.ofJournal(e));
            }
        }
        plan.cards().keySet().forEach(this::tuned);
        List<Trouble> troubles = new ArrayList<>();
        cards.forEach((uuid, card) -> {
            Plan.CardPlan wanted = plan.cards().get(uuid);
            troubles.addAll(
                    card.lane().offer(wanted == null ? Map.of() : knobs(wanted.setting(), persistent), false, now));
            card.tuner()
                    .refusals()
                    .values()
                    .forEach(line -> troubles.add(new Trouble(Trouble.Reason.SettingRefused, line)));
        });
        Map<String, Double> shares = new HashMap<>();
        plan.pods().forEach((pod, wanted) -> shares.put(pod, wanted.cpuShare()));
        shares.values().removeIf(share -> share >= 1);
        // Another pod can be given one of the cores at any time, so a cap is checked again and again.
        troubles.addAll(cores.offer(shares, !shares.isEmpty(), now));
        return troubles;
    }

    /** Whether each lane has made its try at {@link #AS_FOUND}. */
    boolean settled() {
        return !journalRead
                || (cores.hasFinished(Map.of())
                        && cards.values().stream().allMatch(card -> card.lane().hasFinished(Map.of())));
    }

    boolean refuses(String uuid, Knob knob) {
        Tuned card = cards.get(uuid);
        return card != null && card.tuner().refusals().containsKey(knob);
    }

    OptionalLong applied(String uuid, Knob knob) {
        Tuned card = cards.get(uuid);
        return card == null ? OptionalLong.empty() : card.tuner().applied(knob);
    }

    /** Gives a knob up without restoring it. */
    void abandon(String uuid, Knob knob) {
        Tuned card = tuned(uuid);
        card.tuner().abandon(knob);
        card.lane().forget();
    }

    void forgetRefusals() {
        cards.values().forEach(card -> {
            card.tuner().forgetRefusals();
            card.lane().forget();
        });
    }

    private Tuned tuned(String uuid) {
        return cards.computeIfAbsent(uuid, _ -> {
            CardTuner tuner = new CardTuner(uuid, driver, journal);
            return new Tuned(tuner, new Lane<>(uuid, threads, tuner::apply));
        });
    }

    private static Map<Knob, Long> knobs(CardSetting setting, boolean persistent) {
        Map<Knob, Long> knobs = new EnumMap<>(Knob.class);
        setting.graphicsMHz().ifPresent(mhz -> knobs.put(Knob.GraphicsClock, (long) mhz));
        setting.memoryMHz().ifPresent(mhz -> knobs.put(Knob.MemoryClock, (long) mhz));
        setting.powerLimitW().ifPresent(watts -> knobs.put(Knob.PowerLimit, watts * 1000L));
        if (persistent) {
            knobs.put(Knob.PersistenceMode, 1L);
        }
        return knobs;
    }
}
