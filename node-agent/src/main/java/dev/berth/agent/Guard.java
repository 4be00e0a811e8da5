package dev.berth.agent;

import dev.berth.agent.checkpoint.CheckpointRequest;
import dev.berth.agent.cluster.PinnedPod;
import dev.berth.agent.ledger.Card;
import dev.berth.agent.ledger.Ledger;
import dev.berth.agent.ledger.Rules;
import dev.berth.agent.ledger.Survey;
import dev.berth.agent.process.Occupant;
import dev.berth.agent.watchdog.CardUse;
import dev.berth.agent.watchdog.Quitters;
import dev.berth.agent.watchdog.Ward;
import dev.berth.agent.watchdog.Watchdog;
import dev.berth.api.Alarm;
import dev.berth.api.DisruptionCause;
import dev.berth.api.GrantAnswer;
import dev.berth.api.PodRef;
import dev.berth.api.PowerPolicySpec;
import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Acts on the watchdog's verdict and the cards' health, with no need of the API server: warns, signals, raises alarms. */
final class Guard {
    private static final int NAMED_HOLDERS = 3;

    /** {@code unheard} are the grants whose alarms the operator has yet to record, and that must stay in the ledger. */
    record Result(Ledger ledger, Set<String> unheard, Pace.Urgency urgency) {}

    private final Checkpointer checkpointer;
    private final Aftermath aftermath;
    private final AgentEvent.Sink events;
    private final InstantSource clock;
    private final Watchdog watchdog = new Watchdog();
    private final Quitters quitters = new Quitters();
    private final Map<String, Emergency> emergencies = new HashMap<>();
    private final Supplier<String> ids;
    private int warnings;

    Guard(Checkpointer checkpointer, Aftermath aftermath, AgentEvent.Sink events, InstantSource clock, Supplier<String> ids) {
        this.ids = ids;
        this.checkpointer = checkpointer;
        this.aftermath = aftermath;
        this.events = events;
        this.clock = clock;
    }

    Result pass(
            Ledger settled,
            List<PinnedPod> pods,
            Survey survey,
            Rules rules,
            PowerPolicySpec.Watchdog settings,
            Duration now) {
        Map<String, Ward> wards = new HashMap<>();
        Map<String, CheckpointRequest> requests = new HashMap<>();
        for (PinnedPod pod : pods) {
            wards.put(pod.grant().id(), pod.ward());
            pod.checkpoint().ifPresent(request -> requests.put(pod.grant().id(), request));
        }
        emergencies
                .keySet()
                .removeIf(id -> !wards.containsKey(id) || settled.answer(id).isEmpty());
        aftermath.forgetAllBut(emergencies.keySet());
        Watchdog.Verdict verdict = look(settled, wards, survey, rules, settings, now);
        Set<String> held = new HashSet<>();
        for (GrantAnswer booking : settled.bookings()) {
            Ward ward = wards.get(booking.id());
            if (ward != null && death(booking, survey, rules).isEmpty()) {
                Emergency emergency = emergencyOf(booking);
                emergency.hear(booking, Optional.ofNullable(verdict.calls().get(booking.id())), settings, now);
                emergency
                        .request(booking, ward, settings.autoCheckpoint(), now, clock.instant())
                        .ifPresent(request -> requests.putIfAbsent(booking.id(), request));
                if (settings.autoCheckpoint() && emergency.isHeld(ward, now)) {
                    held.add(booking.id());
                }
            }
        }
        Ledger ledger = checkpointer.advance(settled, requests, survey);
        Set<String> unheard = new HashSet<>();
        for (GrantAnswer booking : ledger.bookings()) {
            Ward ward = wards.get(booking.id());
            if (ward != null) {
                Emergency emergency = emergencyOf(booking);
                Optional<Alarm> alarm = emergency
                        .eviction(booking, Optional.ofNullable(verdict.calls().get(booking.id())))
                        .or(() -> deadCard(booking, ward, survey, rules))
                        .or(() -> emergency.pressure(
                                booking,
                                held.contains(booking.id()),
                                report -> aftermath.of(booking, report, ward.grace(), survey, now)));
                ledger = ledger.alarm(booking.id(), alarm);
                alarm.filter(_ -> !ward.recorded()).ifPresent(_ -> unheard.add(booking.id()));
            }
        }
        Pace.Urgency urgency = verdict.restless() ? Pace.Urgency.CLIMBING : Pace.Urgency.CALM;
        return new Result(
                ledger,
                unheard,
                !held.isEmpty() || checkpointer.isPending(ledger, requests)
                        ? Pace.Urgency.CHECKPOINT_PENDING
                        : urgency);
    }

    private Watchdog.Verdict look(
            Ledger ledger,
            Map<String, Ward> wards,
            Survey survey,
            Rules rules,
            PowerPolicySpec.Watchdog settings,
            Duration now) {
        List<CardUse> cards = new ArrayList<>();
        Set<String> silent = new HashSet<>();
        for (Card card : survey.cards()) {
            if (card.measured() && rules.death(card.uuid()).isEmpty()) {
                cards.add(CardUse.of(card, ledger, wards));
            } else {
                silent.add(card.uuid());
            }
        }
        Watchdog.Verdict verdict = watchdog.look(cards, silent, settings, now);
        verdict.warnings().forEach(card -> warn(card, survey.card(card.uuid()).orElseThrow(), ledger));
        return verdict;
    }

    private Emergency emergencyOf(GrantAnswer booking) {
        return emergencies.computeIfAbsent(booking.id(), _ -> new Emergency(quitters, events, ids));
    }

    /** Only a pod with a controller can be queued again, and one that has succeeded need not be. */
    private static Optional<Alarm> deadCard(GrantAnswer booking, Ward ward, Survey survey, Rules rules) {
        return Optional.ofNullable(booking.alarm())
                .filter(alarm -> alarm.cause() == DisruptionCause.GpuFailed)
                .or(() -> death(booking, survey, rules)
                        .map(words -> new Alarm("failed-" + booking.id(), DisruptionCause.GpuFailed, words, null)))
                .filter(_ -> booking.pod().owner() != null && !ward.succeeded());
    }

    private static Optional<String> death(GrantAnswer booking, Survey survey, Rules rules) {
        for (GrantAnswer.Use use : booking.gpus()) {
            Optional<String> reason = rules.death(use.uuid());
            if (reason.isPresent()) {
                return survey.card(use.uuid())
                        .map(card -> "Its GPU %s has failed: %s.".formatted(card.index(), reason.get()));
            }
        }
        return Optional.empty();
    }

    /** The count keeps a warning from being dropped as a repeat of the last. */
    private void warn(CardUse use, Card card, Ledger ledger) {
        warnings++;
        String holders = card.occupants().stream()
                .sorted(Comparator.comparingLong((Occupant occupant) ->
                                occupant.listed().usedMiB().orElse(0))
                        .reversed())
                .limit(NAMED_HOLDERS)
                .map(occupant -> ", PID " + occupant.listed().pid() + " of " + owner(occupant, ledger))
                .collect(Collectors.joining());
        events.publishOnNode(
                AgentEvent.VramHigh,
                "GPU %s is %s%% full: %s of %s MiB%s (warning %s)."
                        .formatted(
                                card.index(), (int) use.percent(), use.usedMiB(), use.usableMiB(), holders, warnings));
    }

    private static String owner(Occupant occupant, Ledger ledger) {
        return ledger.bookings().stream()
                .map(GrantAnswer::pod)
                .filter(pod -> occupant.belongsTo(pod.uid()))
                .map(PodRef::qualifiedName)
                .findFirst()
                .or(() -> occupant.podUid().map(uid -> "the pod with UID " + uid))
                .orElse("no pod");
    }
}
