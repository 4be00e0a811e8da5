package dev.berth.agent.watchdog;

import dev.berth.agent.checkpoint.PodState;
import dev.berth.agent.ledger.Card;
import dev.berth.agent.ledger.CardLoad;
import dev.berth.agent.ledger.Ledger;
import dev.berth.agent.process.Occupant;
import dev.berth.api.Alarm;
import dev.berth.api.GrantAnswer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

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
    public record Tenant(String grantId, long grantMiB, long usedMiB, boolean whole, Duration grace, boolean leaving) {
        boolean strays() {
            return grantMiB == 0;
        }

        boolean isOver() {
            return strays() || Alarm.isOverrun(usedMiB, grantMiB);
        }
    }

    /** The pods are by grant ID. */
    public static CardUse of(Card card, Ledger ledger, Map<String, PodState> pods) {
        CardLoad load = new CardLoad(card, ledger);
        long usableMiB = card.memory().usableMiB();
        long foreignMiB = load.otherMiB();
        List<Tenant> tenants = new ArrayList<>();
        Set<String> present = new HashSet<>();
        card.occupants().forEach(occupant -> occupant.podUid().ifPresent(present::add));
        for (GrantAnswer booking : ledger.bookings()) {
            long grantMiB = load.grantMiB(booking);
            List<Occupant> strays = grantMiB > 0
                            || !present.contains(booking.pod().uid())
                    ? List.of()
                    : card.occupants().stream()
                            .filter(occupant -> occupant.belongsTo(booking.pod().uid()))
                            .toList();
            if (grantMiB > 0 || !strays.isEmpty()) {
                long strayMiB = strays.stream()
                        .mapToLong(occupant -> occupant.listed().usedMiB().orElse(0))
                        .sum();
                foreignMiB -= strayMiB;
                Optional<PodState> pod = Optional.ofNullable(pods.get(booking.id()));
                tenants.add(new Tenant(
                        booking.id(),
                        grantMiB,
                        load.useMiB(booking) + strayMiB,
                        booking.exclusive() || grantMiB >= usableMiB,
                        pod.map(PodState::grace).orElse(Duration.ZERO),
                        pod.map(PodState::isLeaving).orElse(true)));
            }
        }
        return new CardUse(
                card.index(), card.uuid(), usableMiB, card.memory().usedMiB(), Math.max(0, foreignMiB), tenants);
    }

    public double percent() {
        return 100.0 * usedMiB / Math.max(1, usableMiB);
    }
}
