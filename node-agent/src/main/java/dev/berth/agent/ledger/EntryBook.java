package dev.berth.agent.ledger;

import dev.berth.api.GpuNodeSpec;
import dev.berth.api.IgnoredProcess;
import dev.berth.request.Text;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Ties each ignored PID to the one process that had it when the entry came, so that no later process inherits it. */
public final class EntryBook {
    private final Map<IgnoredProcess, IgnoredProcess.Report> reports = new LinkedHashMap<>();
    private boolean recalled;

    /** Starts from an earlier run's reports, once. No process outlives a reboot. */
    public void recall(List<IgnoredProcess.Report> stored, boolean sameBoot) {
        if (!recalled) {
            stored.forEach(report -> reports.put(report.entry(), sameBoot ? report : report.lapse()));
            recalled = true;
        }
    }

    public Entries review(GpuNodeSpec spec, Survey survey) {
        reports.keySet().retainAll(spec.ignoredProcesses());
        spec.ignoredProcesses().forEach(entry -> review(entry, survey));
        List<String> errors = new ArrayList<>();
        reports.values().stream()
                .filter(report -> report.state() == IgnoredProcess.State.NotOnCard)
                .forEach(report -> errors.add("spec.ignoredProcesses: PID %s is not on GPU %s; remove the entry."
                        .formatted(report.pid(), report.gpu())));
        Set<String> cordoned = new HashSet<>();
        for (String name : spec.cordonedNames()) {
            Optional<Card> card = survey.cards().stream()
                    .filter(each -> name.equalsIgnoreCase(each.uuid()) || name.equals(Integer.toString(each.index())))
                    .findFirst();
            card.ifPresent(found -> cordoned.add(found.uuid()));
            if (card.isEmpty() && survey.complete()) {
                errors.add("spec.cordonedGpus: there is no card %s; write an index such as 0, or a UUID."
                        .formatted(Text.quote(name)));
            }
        }
        return new Entries(List.copyOf(reports.values()), cordoned, errors);
    }

    private void review(IgnoredProcess entry, Survey survey) {
        Optional<Card> card = survey.cards().stream()
                .filter(each -> each.index() == entry.gpu())
                .findFirst();
        if (!card.map(Card::measured).orElse(survey.complete())) {
            return;
        }
        IgnoredProcess.Report seen = card.stream()
                .flatMap(each -> each.occupants().stream())
                .filter(occupant -> occupant.listed().pid() == entry.pid())
                .findFirst()
                .map(occupant -> new IgnoredProcess.Report(
                        entry.gpu(),
                        entry.pid(),
                        IgnoredProcess.State.Applied,
                        occupant.identity().map(who -> who.id().startTicks()).orElse(null)))
                .orElseGet(() ->
                        new IgnoredProcess.Report(entry.gpu(), entry.pid(), IgnoredProcess.State.NotOnCard, null));
        reports.merge(entry, seen, (held, now) -> held.equals(now) ? held : held.lapse());
    }
}
