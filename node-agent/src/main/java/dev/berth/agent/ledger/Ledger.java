package dev.berth.agent.ledger;

import dev.berth.api.Alarm;
import dev.berth.api.CheckpointReport;
import dev.berth.api.Grant;
import dev.berth.api.GrantAnswer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The answers of one boot, by grant ID. An accepted answer is a booking. Immutable. */
public final class Ledger {
    private final String bootId;
    private final SortedMap<String, GrantAnswer> answers;
    private final List<GrantAnswer> bookings;
    private final Map<String, List<GrantAnswer>> bookingsByCard = new HashMap<>();

    public Ledger(String bootId) {
        this(bootId, new TreeMap<>());
    }

    private Ledger(String bootId, SortedMap<String, GrantAnswer> answers) {
        this.bootId = bootId;
        this.answers = answers;
        this.bookings = answers.values().stream().filter(GrantAnswer::accepted).toList();
        for (GrantAnswer booking : bookings) {
            for (GrantAnswer.Use use : booking.gpus()) {
                List<GrantAnswer> onCard = bookingsByCard.computeIfAbsent(use.uuid(), _ -> new ArrayList<>());
                if (!onCard.contains(booking)) {
                    onCard.add(booking);
                }
            }
        }
    }

    public String bootId() {
        return bootId;
    }

    public List<GrantAnswer> answers() {
        return List.copyOf(answers.values());
    }

    public List<GrantAnswer> bookings() {
        return bookings;
    }

    List<GrantAnswer> bookingsOn(String uuid) {
        return List.copyOf(bookingsByCard.getOrDefault(uuid, List.of()));
    }

    public Optional<GrantAnswer> answer(String grantId) {
        return Optional.ofNullable(answers.get(grantId));
    }

    /**
     * Brings the ledger up to date with all that takes no decision: the stored answers of this boot, and the grants already
     * in force. Between an acceptance and a refusal, the acceptance stands.
     */
    public Ledger settle(List<GrantAnswer> stored, Claims claims, Survey survey) {
        SortedMap<String, GrantAnswer> next = new TreeMap<>(answers);
        Stream.concat(
                        stored.stream().filter(answer -> answer.bootId().equals(bootId)),
                        claims.inForce().map(grant -> answerTo(grant, null)))
                .forEach(answer -> next.merge(answer.id(), answer, Ledger::prevailing));
        return new Ledger(bootId, next).measure(survey);
    }

    /** Takes in answers that were decided on an earlier state of this ledger. */
    public Ledger adopt(List<GrantAnswer> decided) {
        SortedMap<String, GrantAnswer> next = new TreeMap<>(answers);
        decided.forEach(answer -> next.merge(answer.id(), answer, Ledger::prevailing));
        return new Ledger(bootId, next);
    }

    /** Drops the grants that have ended and left their GPUs, except those whose IDs are in {@code kept}. */
    public Ledger release(Claims claims, Survey survey, Set<String> kept) {
        SortedMap<String, GrantAnswer> next = new TreeMap<>(answers);
        next.values()
                .removeIf(answer -> claims.ended(answer.id())
                        && !kept.contains(answer.id())
                        && (!answer.accepted() || hasLeft(answer, survey)));
        return next.size() == answers.size() ? this : new Ledger(bootId, next).measure(survey);
    }

    public Ledger report(String grantId, CheckpointReport checkpoint) {
        return answer(grantId)
                .map(answer -> with(answer.withCheckpoint(checkpoint)))
                .orElse(this);
    }

    public Ledger alarm(String grantId, Optional<Alarm> alarm) {
        return answer(grantId)
                .filter(answer -> !Optional.ofNullable(answer.alarm()).equals(alarm))
                .map(answer -> with(answer.withAlarm(alarm.orElse(null))))
                .orElse(this);
    }

    Ledger accept(Grant grant) {
        return with(answerTo(grant, null));
    }

    Ledger refuse(Grant grant, String refusal) {
        return with(answerTo(grant, refusal));
    }

    /** Writes each booking's use into its answer. */
    Ledger measure(Survey survey) {
        Map<String, CardLoad> loads =
                survey.cards().stream().collect(Collectors.toMap(Card::uuid, card -> new CardLoad(card, this)));
        SortedMap<String, GrantAnswer> next = new TreeMap<>(answers);
        for (GrantAnswer booking : bookings()) {
            List<GrantAnswer.Use> uses = booking.gpus().stream()
                    .map(use -> Optional.ofNullable(loads.get(use.uuid()))
                            .map(load -> new GrantAnswer.Use(use.uuid(), use.vramMiB(), load.useMiB(booking)))
                            .orElse(use))
                    .toList();
            next.put(booking.id(), booking.withGpus(uses));
        }
        return new Ledger(bootId, next);
    }

    private static GrantAnswer prevailing(GrantAnswer held, GrantAnswer other) {
        boolean knowsMore = !held.accepted() || (held.checkpoint() == null && other.checkpoint() != null);
        return other.accepted() && knowsMore ? other : held;
    }

    private static boolean hasLeft(GrantAnswer booking, Survey survey) {
        return survey.covers(booking) && survey.occupantsOf(booking).findAny().isEmpty();
    }

    private Ledger with(GrantAnswer answer) {
        SortedMap<String, GrantAnswer> next = new TreeMap<>(answers);
        next.put(answer.id(), answer);
        return new Ledger(bootId, next);
    }

    private GrantAnswer answerTo(Grant grant, @Nullable String refusal) {
        List<GrantAnswer.Use> uses = grant.gpus().stream()
                .map(share -> new GrantAnswer.Use(share.uuid(), share.vramMiB(), 0))
                .toList();
        return new GrantAnswer(
                grant.id(), bootId, grant.pod(), refusal == null, refusal, uses, grant.exclusive(), null, null);
    }
}
