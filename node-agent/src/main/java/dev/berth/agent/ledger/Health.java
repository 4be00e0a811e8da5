package dev.berth.agent.ledger;

import dev.berth.agent.gpu.Faults;
import dev.berth.agent.gpu.Unavailable;
import dev.berth.api.GpuStatus;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Judges the cards' health. An XID is an event and nothing announces its end, so a quiet spell has to. */
public final class Health {
    public static final Duration QUIET_SPELL = Duration.ofMinutes(1);

    private record Quarantine(String reason, Duration since) {}

    private final Map<String, Faults.Xid> lastXids = new HashMap<>();
    private final Map<String, Quarantine> quarantines = new HashMap<>();
    private boolean recalled;

    /** Carries an earlier run's quarantines on, once, since the driver does not repeat an XID. */
    public void recall(List<GpuStatus> stored, Duration now) {
        for (GpuStatus gpu : stored) {
            if (!recalled && gpu.reason() != null && gpu.reason().startsWith(Unavailable.FATAL_XID.code())) {
                quarantines.put(gpu.uuid(), new Quarantine(gpu.reason(), now));
            }
        }
        recalled = true;
    }

    /** By UUID, for each card that has one. */
    public Map<String, Ailment> judge(Survey survey, Duration now) {
        Map<String, Ailment> ailments = new HashMap<>();
        survey.cards().forEach(card -> judge(card, now).ifPresent(ailment -> ailments.put(card.uuid(), ailment)));
        return ailments;
    }

    private Optional<Ailment> judge(Card card, Duration now) {
        String uuid = card.uuid();
        Optional<Faults.Xid> xid = card.faults().lastFatalXid();
        if (xid.isEmpty()) {
            lastXids.remove(uuid);
        } else if (!xid.get().equals(lastXids.put(uuid, xid.get()))) {
            quarantines.put(
                    uuid,
                    new Quarantine(
                            "%s(xid=%s)"
                                    .formatted(
                                            Unavailable.FATAL_XID.code(),
                                            xid.get().code()),
                            now));
        }
        if (!card.measured()) {
            quarantines.computeIfPresent(uuid, (_, held) -> new Quarantine(held.reason(), now));
        }
        Quarantine quarantine = quarantines.computeIfPresent(
                uuid, (_, held) -> now.minus(held.since()).compareTo(QUIET_SPELL) < 0 ? held : null);
        if (quarantine != null) {
            return Optional.of(new Ailment(quarantine.reason(), true));
        }
        long eccErrors = card.faults().eccErrors();
        return card.failure()
                .map(failure -> new Ailment(failure.code(), failure == Unavailable.GPU_LOST))
                .or(() -> eccErrors == 0
                        ? Optional.empty()
                        : Optional.of(
                                new Ailment("%s(count=%s)".formatted(Unavailable.ECC_ERRORS.code(), eccErrors), true)));
    }
}
