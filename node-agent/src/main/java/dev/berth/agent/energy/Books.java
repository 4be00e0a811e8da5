package dev.berth.agent.energy;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.agent.phase.CardLook;
import dev.berth.agent.phase.Look;
import dev.berth.agent.phase.Seconds;
import dev.berth.agent.power.Plan;
import dev.berth.api.AdaptiveResult;
import dev.berth.api.CardEnergy;
import dev.berth.api.EnergyAccount;
import dev.berth.api.MlPhase;
import dev.berth.api.PodRef;
import dev.berth.api.PodUsage;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A node's energy and time per phase. They are kept in the GpuNode's status, and go on from there after a restart. */
public final class Books {
    /** An ended pod stays listed so that an operator that was away still finds its last figures. */
    private static final Duration ENDED_KEPT = Duration.ofHours(1);

    private static final int MOST_ENDED = 64;

    /** Who is to be charged: the pods with a grant, by UID, and the policy with its grid's intensity. */
    public record Payers(Map<String, PodRef> pods, Optional<String> policy, double kgCo2PerKwh) {}

    private static final class CardPage {
        final Tally tally;
        final EnergyMeter meter;
        double restJoules;
        double co2Kg;

        @Nullable
        Double powerW;

        Optional<MlPhase> phase = Optional.empty();

        CardPage(Tally tally, OptionalLong counter) {
            this.tally = tally;
            this.meter = new EnergyMeter(counter);
        }
    }

    private static final class PodPage {
        final PodRef pod;
        final Tally tally;

        @Nullable
        MlPhase phase;

        @Nullable
        AdaptiveResult adaptive;

        @Nullable
        Instant endedAt;

        PodPage(PodRef pod, Tally tally) {
            this.pod = pod;
            this.tally = tally;
        }
    }

    private final Map<String, CardPage> cards = new HashMap<>();
    private final Map<String, PodPage> pods = new TreeMap<>();
    private final Accounts accounts = new Accounts();
    private @Nullable Duration lastAt;

    /** Totals outlive a reboot, but a counter of another boot says nothing. */
    public Books(Usage stored, boolean sameBoot) {
        stored.cards().forEach((uuid, card) -> {
            Long counter = card.energy().counterMillijoules();
            CardPage page = new CardPage(
                    new Tally(card.joules(), card.phaseSeconds()),
                    sameBoot && counter != null ? OptionalLong.of(counter) : OptionalLong.empty());
            page.restJoules = card.energy().restJoules();
            page.co2Kg = card.energy().co2Kg();
            cards.put(uuid, page);
        });
        for (PodUsage pod : stored.pods()) {
            PodPage page = new PodPage(pod.pod(), new Tally(pod.energyJoules(), pod.phaseSeconds()));
            page.adaptive = pod.adaptive();
            page.endedAt =
                    Optional.ofNullable(pod.endedAt()).map(Instant::parse).orElse(null);
            pods.put(pod.pod().uid(), page);
        }
        stored.accounts().forEach(accounts::add);
    }

    /** Books what each card has used since the last look, and returns that, by UUID. */
    public Map<String, Double> meter(Look look, Payers payers) {
        Map<String, Double> used = new HashMap<>();
        for (CardLook card : look.cards()) {
            CardPage page = cards.computeIfAbsent(card.uuid(), _ -> new CardPage(new Tally(), OptionalLong.empty()));
            double joules = page.meter.next(
                    look.at(), card.sample().energyMillijoules(), card.sample().powerW());
            page.powerW = card.sample().powerW().isPresent()
                    ? Math.rint(card.sample().powerW().getAsDouble())
                    : null;
            double restJoules = joules;
            for (Map.Entry<String, Double> share : Shares.of(card).entrySet()) {
                PodRef pod = requireNonNull(payers.pods().get(share.getKey()));
                double own = joules * share.getValue();
                pods.computeIfAbsent(pod.uid(), _ -> new PodPage(pod, new Tally()))
                        .tally
                        .use(own);
                charge(payers, pod.namespace(), own);
                restJoules -= own;
            }
            charge(payers, null, Math.max(0, restJoules));
            page.restJoules += Math.max(0, restJoules);
            page.co2Kg += Accounts.co2Kg(joules, payers.kgCo2PerKwh());
            page.tally.use(joules);
            used.put(card.uuid(), joules);
        }
        return used;
    }

    /** Books the time since the last look to the phases that were in force, and takes the plan's over. */
    public void follow(Duration at, Plan plan) {
        double elapsedS = lastAt == null ? 0 : Seconds.between(lastAt, at);
        lastAt = at;
        cards.forEach((uuid, page) -> {
            page.phase.ifPresent(phase -> page.tally.spend(phase, elapsedS));
            page.phase = Optional.ofNullable(plan.cards().get(uuid)).map(Plan.CardPlan::phase);
        });
        pods.forEach((uid, page) -> {
            if (page.phase != null) {
                page.tally.spend(page.phase, elapsedS);
            }
            Plan.PodPlan pod = plan.pods().get(uid);
            page.phase = pod == null ? null : pod.phase();
            if (pod != null) {
                page.adaptive = pod.saving()
                        .map(saving -> new AdaptiveResult(
                                Math.rint(saving.energyPercent() * 10) / 10,
                                Math.rint(saving.slowdownPercent() * 10) / 10))
                        .orElse(null);
            }
        });
    }

    /** Closes the pages of pods that have no grant any more, and drops the oldest of those. */
    public void close(Set<String> grantedPodUids, Instant now) {
        pods.forEach((uid, page) -> page.endedAt = grantedPodUids.contains(uid)
                ? null
                : requireNonNullElse(page.endedAt, now.truncatedTo(ChronoUnit.SECONDS)));
        pods.values()
                .removeIf(page ->
                        page.endedAt != null && page.endedAt.plus(ENDED_KEPT).isBefore(now));
        pods.values().stream()
                .filter(page -> page.endedAt != null)
                .sorted(Comparator.comparing((PodPage page) -> requireNonNull(page.endedAt))
                        .reversed())
                .skip(MOST_ENDED)
                .toList()
                .forEach(page -> pods.remove(page.pod.uid()));
    }

    public Usage usage() {
        Map<String, Usage.CardUsage> byCard = new HashMap<>();
        cards.forEach((uuid, page) -> {
            OptionalLong counter = page.meter.counterMillijoules();
            CardEnergy energy = new CardEnergy(
                    Tally.rounded(page.restJoules),
                    page.co2Kg,
                    counter.isPresent() ? counter.getAsLong() : null,
                    page.powerW);
            byCard.put(uuid, new Usage.CardUsage(page.phase, page.tally.joules(), page.tally.seconds(), energy));
        });
        return new Usage(
                byCard,
                pods.values().stream()
                        .map(page -> new PodUsage(
                                page.pod,
                                page.phase,
                                page.tally.joules(),
                                page.tally.seconds(),
                                page.adaptive,
                                page.endedAt == null ? null : page.endedAt.toString()))
                        .toList(),
                accounts.list());
    }

    private void charge(Payers payers, @Nullable String namespace, double joules) {
        accounts.add(new EnergyAccount(
                payers.policy().orElse(null), namespace, joules, Accounts.co2Kg(joules, payers.kgCo2PerKwh())));
    }
}
