package dev.berth.agent.power;

import static java.util.Objects.requireNonNull;

import dev.berth.agent.gpu.CardRange;
import dev.berth.agent.phase.Verdict;
import dev.berth.api.MlPhase;
import dev.berth.api.PowerPolicySpec;
import java.util.Collection;
import java.util.EnumMap;
import java.util.Map;

/** Moves one card between its phases' profiles: up at once, and down only when that pays and the budget has room. */
final class PhaseController {
    /** The 200 ms of a clock change, and two thirds of the 300 ms that it takes to notice work at a third of the clock. */
    static final double WAKE_S = 0.4;

    private static final double MOST_SAVED_S = 5 * WAKE_S;

    /** A spell is taken to be long if it has lasted this, or if the last two did. */
    private static final double LONG_SPELL_S = 3;

    /** Light work on several cards looks like a collective, except that it goes on. */
    private static final double LONGEST_COLLECTIVE_S = 30;

    private final Map<MlPhase, CardSetting> profiles = new EnumMap<>(MlPhase.class);
    private final double budget;
    private CardSetting setting = CardSetting.AS_FOUND;
    private double creditS;
    private double collectiveS;
    private double spellS;
    private boolean inSpell;
    private int longSpells;
    private boolean steppedDown;

    PhaseController(PowerPolicySpec policy, CardRange range) {
        for (MlPhase phase : MlPhase.values()) {
            profiles.put(phase, Profiles.card(policy, phase, range));
        }
        budget = policy.maxSlowdownPercent() / 100;
        creditS = budget > 0 ? WAKE_S : 0;
    }

    /** Takes the verdicts on the card's pods, of which there is at least one, and the time since the last call. */
    CardSetting next(Collection<Verdict> pods, int utilizationPercent, double elapsedS) {
        CardSetting wanted = pods.stream()
                .map(pod -> profile(pod.phase()).higher(profile(pod.latest())))
                .reduce(CardSetting::higher)
                .orElseThrow();
        creditS = Math.min(MOST_SAVED_S, creditS + budget * elapsedS);
        if (lowered() && pods.stream().allMatch(pod -> pod.phase() == MlPhase.Idle) && wanted.equals(setting)) {
            // An idle server's few requests wait for nothing but the card, so all their time there is at stake.
            creditS -= elapsedS * utilizationPercent / 100;
        }
        collectiveS = pods.stream().anyMatch(pod -> pod.phase() == MlPhase.NcclCollective) ? collectiveS + elapsedS : 0;
        if (creditS < 0 || collectiveS > LONGEST_COLLECTIVE_S) {
            wanted = wanted.higher(profile(MlPhase.Unknown));
        }
        CardSetting raised = setting.higher(wanted);
        timeSpell(!wanted.equals(CardSetting.AS_FOUND) && raised.equals(setting), elapsedS);
        setting = raised;
        steppedDown =
                !setting.equals(wanted) && inSpell && (spellS >= LONG_SPELL_S || longSpells == 2) && creditS >= WAKE_S;
        if (steppedDown) {
            creditS -= WAKE_S;
            setting = wanted;
        }
        return setting;
    }

    /** Whether the last call spent {@link #WAKE_S}. */
    boolean steppedDown() {
        return steppedDown;
    }

    /** Whether work that began now would run below its own profile. */
    boolean lowered() {
        return !setting.higher(profile(MlPhase.GpuCompute)).equals(setting);
    }

    private void timeSpell(boolean goesOn, double elapsedS) {
        if (inSpell && !goesOn) {
            longSpells = spellS >= LONG_SPELL_S ? Math.min(2, longSpells + 1) : 0;
        }
        spellS = inSpell && goesOn ? spellS + elapsedS : 0;
        inSpell = goesOn;
    }

    private CardSetting profile(MlPhase phase) {
        return requireNonNull(profiles.get(phase));
    }
}
