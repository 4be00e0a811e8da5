package dev.berth.agent.watchdog;

import dev.berth.agent.checkpoint.FileStamp;
import dev.berth.agent.checkpoint.PodFiles;
import dev.berth.agent.checkpoint.PodState;
import dev.berth.agent.ledger.Card;
import dev.berth.agent.ledger.CardLoad;
import dev.berth.agent.ledger.Ledger;
import dev.berth.agent.process.Occupant;
import dev.berth.api.Alarm;
import dev.berth.api.GrantAnswer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * One reading of a card, by who holds what.
 *
 * @param foreignMiB held by no tenant
 */
public record CardUse(int index, String uuid, long usableMiB, long usedMiB, long foreignMiB, List<Tenant> tenants) {
    /**
     * A pod of Berth's on this card.
     *
     * @param grantMiB zero on a card that it was not given
     * @param whole it has the card to itself
     * @param grace what its checkpoint may take
     * @param leaving it is being evicted or deleted
     */
    public record Tenant(
            String grantId,
            long grantMiB,
            long usedMiB,
            boolean whole,
            Duration grace,
            boolean leaving,
            Activity activity) {
        boolean strays() {
            return grantMiB == 0;
        }

        boolean isOver() {
            return strays() || Alarm.isOverrun(usedMiB, grantMiB);
        }
    }

    /**
     * What shows whether a pod is still starting.
     *
     * @param pids its processes on this GPU
     * @param progress its progress file, which is looked at only if it has the whole GPU
     * @param alarmed the watchdog has found it in danger before
     */
    public record Activity(Set<Long> pids, Optional<FileStamp> progress, boolean alarmed) {}

    /** The pods are by grant ID. */
    public static CardUse of(Card card, Ledger ledger, Map<String, PodState> pods, PodFiles files) {
        CardLoad load = new CardLoad(card, ledger);
        long usableMiB = card.memory().usableMiB();
        long foreignMiB = load.otherMiB();
        List<Tenant> tenants = new ArrayList<>();
        Map<String, List<Occupant>> byPod = card.occupants().stream()
                .collect(Collectors.groupingBy(occupant -> occupant.podUid().orElse("")));
        for (GrantAnswer booking : ledger.bookings()) {
            long grantMiB = load.grantMiB(booking);
            List<Occupant> processes = byPod.getOrDefault(booking.pod().uid(), List.of());
            if (grantMiB == 0 && processes.isEmpty()) {
                continue;
            }
            long strayMiB = grantMiB > 0
                    ? 0
                    : processes.stream()
                            .mapToLong(occupant -> occupant.listed().usedMiB().orElse(0))
                            .sum();
            foreignMiB -= strayMiB;
            boolean whole = booking.exclusive() || grantMiB >= usableMiB;
            Optional<PodState> pod = Optional.ofNullable(pods.get(booking.id()));
            tenants.add(new Tenant(
                    booking.id(),
                    grantMiB,
                    load.useMiB(booking) + strayMiB,
                    whole,
                    pod.map(PodState::grace).orElse(Duration.ZERO),
                    pod.map(PodState::isLeaving).orElse(true),
                    new Activity(
                            processes.stream()
                                    .map(occupant -> occupant.listed().pid())
                                    .collect(Collectors.toSet()),
                            whole ? files.stamp(booking.pod().uid(), PodFiles.PROGRESS) : Optional.empty(),
                            PodAlarmState.wasAlarmed(booking))));
        }
        return new CardUse(
                card.index(), card.uuid(), usableMiB, card.memory().usedMiB(), Math.max(0, foreignMiB), tenants);
    }

    long mibAt(int percent) {
        return Math.ceilDiv(usableMiB * percent, 100);
    }

    public double percent() {
        return 100.0 * usedMiB / Math.max(1, usableMiB);
    }
}
