package dev.berth.agent.ledger;

import dev.berth.agent.process.Occupant;
import dev.berth.api.GrantAnswer;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A card's memory, split between the pods that are booked on it and everything else. */
public final class CardLoad {
    /**
     * A driver may count a few MiB as used that it lists under no process. If they counted as foreign, a request for the
     * whole card would never fit.
     */
    static final long UNLISTED_ALLOWANCE_MIB = 16;

    private final Card card;
    private final List<GrantAnswer> bookings;
    private final Map<String, Long> useByPod = new HashMap<>();
    private final List<Occupant> strangers;

    public CardLoad(Card card, Ledger ledger) {
        this.card = card;
        this.bookings = ledger.bookingsOn(card.uuid());
        bookings.forEach(booking -> useByPod.put(booking.pod().uid(), listedMiB(booking)));
        this.strangers = card.occupants().stream()
                .filter(occupant ->
                        occupant.podUid().filter(useByPod::containsKey).isEmpty())
                .toList();
        if (card.measured()) {
            shareOutUnlisted();
        }
    }

    public List<GrantAnswer> bookings() {
        return bookings;
    }

    public int pods() {
        return useByPod.size();
    }

    /** The processes that belong to no booking on this card, largest first. */
    public List<Occupant> strangers() {
        return strangers.stream()
                .sorted(Comparator.comparingLong((Occupant stranger) ->
                                -stranger.listed().usedMiB().orElse(0))
                        .thenComparingLong(stranger -> stranger.listed().pid()))
                .toList();
    }

    public long useMiB(GrantAnswer booking) {
        return useByPod.getOrDefault(booking.pod().uid(), 0L);
    }

    public long grantedMiB() {
        return bookings.stream().mapToLong(this::grantMiB).sum();
    }

    /** Each booking counts with its grant or its use, whichever is more. */
    public long bookedMiB() {
        return bookings.stream()
                .mapToLong(booking -> Math.max(grantMiB(booking), useMiB(booking)))
                .sum();
    }

    public long otherMiB() {
        long otherMiB = Math.max(0, notBookedMiB());
        long listedMiB = sumMiB(strangers.stream());
        return otherMiB - listedMiB > UNLISTED_ALLOWANCE_MIB ? otherMiB : Math.min(otherMiB, listedMiB);
    }

    public long freeMiB() {
        return card.memory().usableMiB() - bookedMiB() - otherMiB();
    }

    /**
     * Where the driver does not say what a pod's process holds, the pod is taken to hold the unlisted memory up to its
     * grant. The rest stays "other", so that all of the card's use counts, and none of it twice.
     */
    private void shareOutUnlisted() {
        long unlistedMiB = notBookedMiB() - sumMiB(strangers.stream());
        for (GrantAnswer booking : bookings) {
            if (unlistedMiB > 0
                    && occupants(booking)
                            .anyMatch(occupant -> occupant.listed().usedMiB().isEmpty())) {
                long shareMiB = Math.clamp(grantMiB(booking) - useMiB(booking), 0, unlistedMiB);
                useByPod.merge(booking.pod().uid(), shareMiB, Long::sum);
                unlistedMiB -= shareMiB;
            }
        }
    }

    private long notBookedMiB() {
        return card.memory().usedMiB()
                - useByPod.values().stream().mapToLong(Long::longValue).sum();
    }

    private long listedMiB(GrantAnswer booking) {
        return card.measured()
                ? sumMiB(occupants(booking))
                : shares(booking).mapToLong(GrantAnswer.Use::usedMiB).sum();
    }

    public long grantMiB(GrantAnswer booking) {
        long grantMiB = 0;
        for (GrantAnswer.Use use : booking.gpus()) {
            grantMiB += use.uuid().equals(card.uuid()) ? use.vramMiB() : 0;
        }
        return grantMiB;
    }

    private Stream<GrantAnswer.Use> shares(GrantAnswer booking) {
        return booking.gpus().stream().filter(use -> use.uuid().equals(card.uuid()));
    }

    private Stream<Occupant> occupants(GrantAnswer booking) {
        return card.occupants().stream()
                .filter(occupant -> occupant.belongsTo(booking.pod().uid()));
    }

    private static long sumMiB(Stream<Occupant> occupants) {
        return occupants
                .mapToLong(occupant -> occupant.listed().usedMiB().orElse(0))
                .sum();
    }
}
