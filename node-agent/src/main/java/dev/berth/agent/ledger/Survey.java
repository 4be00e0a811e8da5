package dev.berth.agent.ledger;

import dev.berth.agent.process.Identity;
import dev.berth.agent.process.Occupant;
import dev.berth.agent.process.ProcessId;
import dev.berth.api.GrantAnswer;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * One look at all the cards.
 *
 * @param driverVersion empty if the driver did not answer
 * @param complete every card gave its UUID, so one that is not listed is not on this node
 * @param problems a line for each thing that failed
 */
public record Survey(Optional<String> driverVersion, List<Card> cards, boolean complete, List<String> problems) {
    public Optional<Card> card(String uuid) {
        return cards.stream().filter(card -> card.uuid().equals(uuid)).findFirst();
    }

    /** The pod's processes, also on cards that it was not given. One that is on several cards comes several times. */
    public Stream<Occupant> occupantsOf(GrantAnswer booking) {
        return cards.stream()
                .flatMap(card -> card.occupants().stream())
                .filter(occupant -> occupant.belongsTo(booking.pod().uid()));
    }

    /** The pod's processes that could be traced, each once. Some may have ended since. */
    public List<ProcessId> processesOf(GrantAnswer booking) {
        return occupantsOf(booking)
                .flatMap(occupant -> occupant.identity().stream())
                .map(Identity::id)
                .distinct()
                .toList();
    }

    /** Whether this survey saw all that is on the cards of this booking. */
    public boolean covers(GrantAnswer booking) {
        return booking.gpus().stream()
                .allMatch(use -> card(use.uuid()).map(Card::occupantsKnown).orElse(complete));
    }
}
