package dev.berth.agent.admission;

import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.api.Alarm;
import dev.berth.api.CheckpointReport;
import dev.berth.api.FreezeReport;
import dev.berth.api.Grant;
import dev.berth.api.GrantAnswer;
import dev.berth.api.GrantAnswerBuilder;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The agent's answers during one boot, by grant ID. An accepted answer is called a booking. A ledger never changes, and
 * each operation returns a new one.
 */
public final class GrantLedger {
    private final String bootId;
    private final SortedMap<String, GrantAnswer> answers;
    private final List<GrantAnswer> bookings;
    private final Map<String, List<GrantAnswer>> bookingsByGpu = new HashMap<>();

    public GrantLedger(String bootId) {
        this(bootId, new TreeMap<>());
    }

    private GrantLedger(String bootId, SortedMap<String, GrantAnswer> answers) {
        this.bootId = bootId;
        this.answers = answers;
        this.bookings = answers.values().stream().filter(GrantAnswer::accepted).toList();
        for (GrantAnswer booking : bookings) {
            for (GrantAnswer.Use use : booking.frozen() ? List.<GrantAnswer.Use>of() : booking.gpus()) {
                List<GrantAnswer> onGpu = bookingsByGpu.computeIfAbsent(use.uuid(), _ -> new ArrayList<>());
                if (onGpu.isEmpty() || !onGpu.getLast().id().equals(booking.id())) {
                    onGpu.add(booking);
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

    /** Returns the bookings that take up memory on the GPU, which a frozen pod's does not. */
    public List<GrantAnswer> bookingsOn(String uuid) {
        return List.copyOf(bookingsByGpu.getOrDefault(uuid, List.of()));
    }

    public boolean hasAnswerForPod(String podUid) {
        return answers.values().stream().anyMatch(answer -> answer.pod().uid().equals(podUid));
    }

    public Optional<GrantAnswer> answer(String grantId) {
        return Optional.ofNullable(answers.get(grantId));
    }

    /**
     * Adds what needs no decision: the stored answers of this boot, and the grants that are already in force. If a
     * grant was both accepted and refused, it counts as accepted.
     */
    public GrantLedger settle(List<GrantAnswer> stored, DesiredGrants desired, GpuSnapshot snapshot) {
        return adopt(stored.stream()
                        .filter(answer -> answer.bootId().equals(bootId))
                        .toList())
                .adopt(desired.inForce()
                        .filter(grant ->
                                answer(grant.id()).filter(GrantAnswer::accepted).isEmpty())
                        .map(grant -> answerTo(grant, null))
                        .toList())
                .measure(snapshot);
    }

    /** Takes in answers that were decided on an earlier state of this ledger. */
    public GrantLedger adopt(List<GrantAnswer> decided) {
        Map<String, GrantAnswer> news = new HashMap<>();
        for (GrantAnswer answer : decided) {
            GrantAnswer held = news.getOrDefault(answer.id(), answers.get(answer.id()));
            if (held == null || prevails(answer, held)) {
                news.put(answer.id(), answer);
            }
        }
        return with(news.values());
    }

    /** Drops the grants that have ended and left their GPUs, except those whose IDs are in {@code kept}. */
    public GrantLedger release(DesiredGrants desired, GpuSnapshot snapshot, Set<String> kept) {
        SortedMap<String, GrantAnswer> next = new TreeMap<>(answers);
        next.values()
                .removeIf(answer -> desired.ended(answer.id())
                        && !kept.contains(answer.id())
                        && (!answer.accepted() || hasLeft(answer, snapshot)));
        return next.size() == answers.size() ? this : new GrantLedger(bootId, next).measure(snapshot);
    }

    public GrantLedger report(String grantId, CheckpointReport checkpoint) {
        return answer(grantId)
                .map(answer -> with(answer.withCheckpoint(checkpoint)))
                .orElse(this);
    }

    public GrantLedger alarm(String grantId, Optional<Alarm> alarm) {
        return answer(grantId)
                .filter(answer -> !Optional.ofNullable(answer.alarm()).equals(alarm))
                .map(answer -> with(answer.withAlarm(alarm.orElse(null))))
                .orElse(this);
    }

    public GrantLedger cap(String grantId, Optional<GrantAnswer.Cap> cap) {
        return answer(grantId)
                .filter(answer -> !Optional.ofNullable(answer.cap()).equals(cap))
                .map(answer -> with(answer.withCap(cap.orElse(null))))
                .orElse(this);
    }

    public GrantLedger freeze(String grantId, Optional<FreezeReport> report) {
        return answer(grantId)
                .filter(answer -> !Optional.ofNullable(answer.freeze()).equals(report))
                .map(answer -> with(answer.withFreeze(report.orElse(null))))
                .orElse(this);
    }

    public GrantLedger idle(String grantId, Optional<String> since) {
        return answer(grantId)
                .filter(answer -> !Optional.ofNullable(answer.idleSince()).equals(since))
                .map(answer -> with(answer.withIdleSince(since.orElse(null))))
                .orElse(this);
    }

    public GrantLedger thawed(String grantId, Instant at) {
        return answer(grantId)
                .map(answer -> with(GrantAnswerBuilder.builder(answer)
                        .thawedAt(at.toString())
                        .build()))
                .orElse(this);
    }

    GrantLedger accept(Grant grant) {
        return with(answerTo(grant, null));
    }

    GrantLedger refuse(Grant grant, String refusal) {
        return with(answerTo(grant, refusal));
    }

    /** Writes each booking's use into its answer. */
    GrantLedger measure(GpuSnapshot snapshot) {
        Map<String, GpuLoad> loads =
                snapshot.gpus().stream().collect(Collectors.toMap(GpuDevice::uuid, gpu -> new GpuLoad(gpu, this)));
        List<GrantAnswer> changed = new ArrayList<>();
        for (GrantAnswer booking : bookings()) {
            List<GrantAnswer.Use> uses = booking.gpus().stream()
                    .map(use -> Optional.ofNullable(loads.get(use.uuid()))
                            .map(load -> new GrantAnswer.Use(use.uuid(), use.vramMiB(), load.useMiB(booking)))
                            .orElse(use))
                    .toList();
            if (!uses.equals(booking.gpus())) {
                changed.add(booking.withGpus(uses));
            }
        }
        return with(changed);
    }

    private static boolean prevails(GrantAnswer other, GrantAnswer held) {
        return other.accepted() && (!held.accepted() || (held.checkpoint() == null && other.checkpoint() != null));
    }

    private static boolean hasLeft(GrantAnswer booking, GpuSnapshot snapshot) {
        return snapshot.covers(booking)
                && snapshot.processesOf(booking).findAny().isEmpty();
    }

    private GrantLedger with(GrantAnswer answer) {
        return with(List.of(answer));
    }

    private GrantLedger with(Collection<GrantAnswer> changed) {
        if (changed.isEmpty()) {
            return this;
        }
        SortedMap<String, GrantAnswer> next = new TreeMap<>(answers);
        changed.forEach(answer -> next.put(answer.id(), answer));
        return new GrantLedger(bootId, next);
    }

    private GrantAnswer answerTo(Grant grant, @Nullable String refusal) {
        List<GrantAnswer.Use> uses = grant.gpus().stream()
                .map(share -> new GrantAnswer.Use(share.uuid(), share.vramMiB(), 0))
                .toList();
        return GrantAnswerBuilder.builder()
                .id(grant.id())
                .bootId(bootId)
                .pod(grant.pod())
                .accepted(refusal == null)
                .refusal(refusal)
                .gpus(uses)
                .exclusive(grant.exclusive())
                .build();
    }
}
