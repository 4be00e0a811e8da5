package dev.berth.agent.tuning;

import dev.berth.agent.energy.Books;
import dev.berth.agent.gpu.CardRange;
import dev.berth.agent.gpu.CardSample;
import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.ledger.Card;
import dev.berth.agent.phase.CardLook;
import dev.berth.agent.process.Occupant;
import dev.berth.api.GpuNodeSpec;
import dev.berth.api.GpuShare;
import dev.berth.api.GrantAnswer;
import dev.berth.api.PodRef;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** What the agent's main loop last knew: the cards and their processes, the grants in force, and the policy. */
public record Assignment(
        List<Card> cards,
        List<GrantAnswer> bookings,
        GpuNodeSpec spec,
        Duration pollInterval,
        Map<String, Integer> priorityByPod) {
    Books.Payers payers() {
        Map<String, PodRef> pods = new HashMap<>();
        bookings.forEach(booking -> pods.put(booking.pod().uid(), booking.pod()));
        return new Books.Payers(
                pods,
                Optional.ofNullable(spec.policyName()),
                spec.policyOrDefaults().gridKgCo2PerKwh());
    }

    /** Whether the GPU has no process, and no pod that may be starting one. */
    boolean isVacant(Card gpu) {
        Stream<String> booked =
                bookings.stream().flatMap(booking -> booking.gpus().stream()).map(GrantAnswer.Use::uuid);
        Stream<String> proposed =
                spec.grants().stream().flatMap(grant -> grant.gpus().stream()).map(GpuShare::uuid);
        return gpu.measured()
                && gpu.occupants().isEmpty()
                && Stream.concat(booked, proposed).noneMatch(gpu.uuid()::equals);
    }

    /** A display server is on many cards, and is nobody to slow down until it draws. */
    static CardLook look(Card card, CardRange range, CardSample sample, Set<String> grantedPodUids) {
        Map<String, Set<Long>> pidsByPod = new HashMap<>();
        boolean strangers = false;
        for (Occupant occupant : card.occupants()) {
            long pid = occupant.listed().pid();
            Optional<String> pod = occupant.podUid().filter(grantedPodUids::contains);
            if (pod.isPresent()) {
                pidsByPod.computeIfAbsent(pod.get(), _ -> new HashSet<>()).add(pid);
            } else {
                strangers |= occupant.listed().kind() != GpuProcess.Kind.Graphics
                        || sample.percentByPid().orElse(Map.of()).getOrDefault(pid, 0) > 0;
            }
        }
        return new CardLook(card.uuid(), range, sample, pidsByPod, strangers);
    }
}
