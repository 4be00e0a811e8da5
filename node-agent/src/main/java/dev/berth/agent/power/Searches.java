package dev.berth.agent.power;

import dev.berth.agent.gpu.CardRange;
import dev.berth.agent.phase.CardLook;
import dev.berth.agent.phase.CardPhases;
import dev.berth.agent.phase.Look;
import dev.berth.agent.phase.Verdict;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Runs a search for each pod that has reported progress and has its cards to itself. All its cards take the same rung. */
final class Searches {
    /** One card's part in a look. */
    record Part(CardLook card, CardPhases.Seen seen, double joules, boolean steppedDown) {}

    private record Running(Map<String, CardRange> ranges, Map<String, List<CardSetting>> ladders, Search search) {}

    private final Map<String, Running> byPod = new HashMap<>();
    private final double maxSlowdownPercent;

    Searches(double maxSlowdownPercent) {
        this.maxSlowdownPercent = maxSlowdownPercent;
    }

    /** The ceilings that the searches ask for, by card. */
    Map<String, CardSetting> next(Look look, List<Part> parts, double elapsedS) {
        Map<String, List<Part>> partsByPod = new HashMap<>();
        for (Part part : parts) {
            part.card()
                    .pidsByPod()
                    .keySet()
                    .forEach(pod -> partsByPod
                            .computeIfAbsent(pod, _ -> new ArrayList<>())
                            .add(part));
        }
        partsByPod
                .entrySet()
                .removeIf(pod -> pod.getValue().stream()
                                .anyMatch(part -> part.card().users() > 1)
                        || (look.activity(pod.getKey()).progress().isEmpty() && !byPod.containsKey(pod.getKey())));
        byPod.keySet().retainAll(partsByPod.keySet());
        Map<String, CardSetting> ceilings = new HashMap<>();
        partsByPod.forEach((pod, own) -> {
            Running running = running(pod, own, look.at());
            Search search = running.search();
            if (own.stream().anyMatch(Part::steppedDown)) {
                search.charge(PhaseController.WAKE_S);
            }
            if (own.stream()
                    .flatMap(part -> part.seen().byPod().values().stream())
                    .allMatch(Verdict::waiting)) {
                search.pause(look.at());
            } else {
                search.work(
                        look.at(),
                        look.activity(pod).progress(),
                        own.stream().mapToDouble(Part::joules).sum(),
                        elapsedS);
            }
            running.ladders().forEach((uuid, ladder) -> ceilings.put(uuid, ladder.get(search.rung())));
        });
        return ceilings;
    }

    Map<String, Saving> savings() {
        Map<String, Saving> savings = new HashMap<>();
        byPod.forEach((pod, running) -> running.search().saving().ifPresent(saving -> savings.put(pod, saving)));
        return savings;
    }

    private Running running(String pod, List<Part> own, Duration now) {
        Map<String, CardRange> ranges = own.stream()
                .collect(Collectors.toMap(
                        part -> part.card().uuid(), part -> part.card().range()));
        Running running = byPod.get(pod);
        if (running == null || !running.ranges().equals(ranges)) {
            boolean byClock = ranges.values().stream()
                    .noneMatch(range -> range.graphicsMHz().isEmpty());
            Map<String, List<CardSetting>> ladders = new HashMap<>();
            ranges.forEach((uuid, range) -> ladders.put(uuid, Ladder.of(range, byClock)));
            running = new Running(ranges, ladders, new Search(maxSlowdownPercent, now));
            byPod.put(pod, running);
        }
        return running;
    }
}
