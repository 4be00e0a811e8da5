package dev.berth.operator.planning;

import dev.berth.operator.fit.NodeFacts;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** A node, as a plan fills it. */
final class HostState {
    private final int index;
    private final Host host;
    private final List<CardState> cards;
    private final List<Holder> holders = new ArrayList<>();
    private final List<Reservation> reservations = new ArrayList<>();

    HostState(int index, Host host) {
        this.index = index;
        this.host = host;
        this.cards = host.cards().stream()
                .map(card -> new CardState(card, host.maxPodsPerGpu()))
                .toList();
        host.holders().forEach(this::add);
    }

    void add(Holder holder) {
        holders.add(holder);
        for (CardState card : cards) {
            if (holder.booked().containsKey(card.card().uuid())) {
                card.holders().add(holder);
            }
        }
    }

    /** Its place in the snapshot. */
    int index() {
        return index;
    }

    NodeFacts node() {
        return host.node();
    }

    Optional<String> unavailable() {
        return host.unavailable();
    }

    List<CardState> cards() {
        return cards;
    }

    List<Holder> holders() {
        return holders;
    }

    List<Reservation> reservations() {
        return reservations;
    }

    boolean holds(String id) {
        return holders.stream().anyMatch(holder -> holder.id().equals(id));
    }

    /** The reservation that keeps this waiter off this card. */
    Optional<Reservation> barring(Waiter waiter, CardState card) {
        return reservations.stream()
                .filter(reservation -> !reservation.admits(waiter, card.card()))
                .findFirst();
    }
}
