package dev.berth.agent.ledger;

import dev.berth.agent.gpu.ComputeMode;
import dev.berth.agent.process.Occupant;
import dev.berth.api.GpuShare;
import dev.berth.api.Grant;
import dev.berth.api.GrantAnswer;
import dev.berth.api.PodNaming;
import dev.berth.request.Text;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/** Accepts or refuses grants, by the ledger and the memory that was measured. */
public final class Admission {
    private static final int NAMED_STRANGERS = 3;

    private Admission() {}

    /** Answers each grant that has no answer yet, in order. The ledger must have been settled on the same survey. */
    public static Ledger decide(Ledger settled, List<Grant> proposed, Survey survey, Rules rules) {
        Ledger ledger = settled;
        boolean answered = false;
        for (Grant grant : proposed) {
            if (ledger.answer(grant.id()).isEmpty()) {
                Optional<String> objection = objection(grant, ledger, survey, rules);
                ledger = objection.isPresent() ? ledger.refuse(grant, objection.get()) : ledger.accept(grant);
                answered = true;
            }
        }
        return answered ? ledger.measure(survey) : settled;
    }

    private static Optional<String> objection(Grant grant, Ledger ledger, Survey survey, Rules rules) {
        long cards = grant.gpus().stream()
                .filter(share -> share.vramMiB() > 0)
                .map(GpuShare::uuid)
                .distinct()
                .count();
        if (cards == 0 || cards != grant.gpus().size()) {
            return Optional.of("A grant must name at least one card, each once and with at least 1 MiB.");
        }
        for (GpuShare share : grant.gpus()) {
            Optional<Card> card = survey.card(share.uuid());
            if (card.isEmpty()) {
                return Optional.of("The agent sees no card %s.".formatted(Text.quote(share.uuid())));
            }
            CardLoad load = new CardLoad(card.get(), ledger);
            Optional<String> obstacle = rules.closed(card.get(), load)
                    .map(reason -> "takes no new grants: " + reason + named(load.strangers()))
                    .or(() -> obstacle(grant, share, card.get(), load, rules));
            if (obstacle.isPresent()) {
                return Optional.of("GPU %s %s.".formatted(card.get().index(), obstacle.get()));
            }
        }
        return Optional.empty();
    }

    private static Optional<String> obstacle(Grant grant, GpuShare share, Card card, CardLoad load, Rules rules) {
        for (GrantAnswer booking : load.bookings()) {
            // The operator repeats a refusal in an event, which the refused pod's namespace can read.
            String name = PodNaming.nameFor(grant.pod().namespace(), booking.pod());
            if (booking.exclusive()) {
                return Optional.of("is booked for %s alone".formatted(name));
            }
            if (card.computeMode() == ComputeMode.EXCLUSIVE_PROCESS) {
                return Optional.of("is in compute mode EXCLUSIVE_PROCESS, and %s is booked on it".formatted(name));
            }
            if (grant.exclusive()) {
                return Optional.of("cannot be had alone: %s is booked on it".formatted(name));
            }
        }
        if (load.pods() >= rules.maxPodsPerGpu()) {
            return Optional.of("holds %s pods, and maxPodsPerGpu is %s".formatted(load.pods(), rules.maxPodsPerGpu()));
        }
        if (share.vramMiB() > load.freeMiB()) {
            return Optional.of(
                    "has %s MiB free and %s MiB were asked: of %s MiB usable, %s are booked and %s held by other processes%s"
                            .formatted(
                                    Math.max(0, load.freeMiB()),
                                    share.vramMiB(),
                                    card.memory().usableMiB(),
                                    load.bookedMiB(),
                                    load.otherMiB(),
                                    named(load.strangers())));
        }
        return Optional.empty();
    }

    private static String named(List<Occupant> strangers) {
        if (strangers.isEmpty()) {
            return "";
        }
        return strangers.stream()
                .limit(NAMED_STRANGERS)
                .map(stranger -> "PID " + stranger.listed().pid()
                        + stranger.identity()
                                .map(who -> " " + Text.quote(who.name()))
                                .orElse(""))
                .collect(Collectors.joining(", ", " (", ")"));
    }
}
