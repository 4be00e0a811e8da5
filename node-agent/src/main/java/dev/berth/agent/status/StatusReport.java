package dev.berth.agent.status;

import dev.berth.agent.gpu.ComputeMode;
import dev.berth.agent.gpu.Unavailable;
import dev.berth.agent.ledger.Card;
import dev.berth.agent.ledger.CardLoad;
import dev.berth.agent.ledger.Ledger;
import dev.berth.agent.ledger.Rules;
import dev.berth.agent.ledger.Survey;
import dev.berth.agent.process.Occupant;
import dev.berth.api.Conditions;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GpuStatus;
import dev.berth.request.Text;
import io.fabric8.kubernetes.api.model.Condition;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/** Builds the GpuNode's status. */
public final class StatusReport {
    private static final int LISTED_STRANGERS = 8;
    private static final int NAME_LENGTH = 64;
    private static final int MESSAGE_LENGTH = 1000;

    private StatusReport() {}

    public static GpuNodeStatus of(
            Ledger ledger, Survey survey, Rules rules, long generation, GpuNodeStatus stored, Instant now) {
        List<GpuStatus> gpus = survey.cards().stream()
                .map(card -> gpu(card, new CardLoad(card, ledger), rules))
                .toList();
        List<Condition> conditions = new ArrayList<>(
                List.of(ready(survey, stored.conditions(), now), sharing(gpus, rules, stored.conditions(), now)));
        if (!rules.entries().isEmpty()) {
            conditions.add(entriesValid(rules.entries().errors(), stored.conditions(), now));
        }
        return new GpuNodeStatus(
                ledger.bootId(),
                survey.driverVersion().orElse(null),
                gpus,
                ledger.answers(),
                conditions,
                generation,
                rules.entries().ignored(),
                List.of(),
                List.of(),
                List.of());
    }

    private static GpuStatus gpu(Card card, CardLoad load, Rules rules) {
        Optional<String> reason = rules.closed(card, load);
        return new GpuStatus(
                card.index(),
                card.uuid(),
                card.model(),
                card.memory().totalMiB(),
                card.memory().usableMiB(),
                load.grantedMiB(),
                card.memory().usedMiB(),
                load.otherMiB(),
                load.strangers().stream()
                        .limit(LISTED_STRANGERS)
                        .map(StatusReport::stranger)
                        .toList(),
                reason.isEmpty(),
                reason.or(() -> rules.remark(card)).orElse(null),
                rules.fault(card.uuid()).orElse(null),
                card.computeMode() == ComputeMode.EXCLUSIVE_PROCESS,
                card.occupants().stream()
                        .flatMap(occupant -> podProcess(occupant).stream())
                        .toList(),
                null,
                null,
                Map.of(),
                null);
    }

    private static Optional<GpuStatus.PodProcess> podProcess(Occupant occupant) {
        return occupant.identity()
                .flatMap(who -> who.cgroup()
                        .map(cgroup -> new GpuStatus.PodProcess(
                                who.id().pid(), who.id().startTicks(), cgroup.podUid())));
    }

    private static Condition entriesValid(List<String> errors, List<Condition> previous, Instant now) {
        return Conditions.next(
                previous,
                GpuNodeStatus.ENTRIES_VALID,
                errors.isEmpty(),
                errors.isEmpty() ? "Valid" : "NotFound",
                errors.isEmpty()
                        ? "No entry of ignoredProcesses or cordonedGpus is in error."
                        : Text.line(String.join(" ", errors), MESSAGE_LENGTH),
                now);
    }

    private static GpuStatus.OtherProcess stranger(Occupant occupant) {
        OptionalLong usedMiB = occupant.listed().usedMiB();
        return new GpuStatus.OtherProcess(
                occupant.listed().pid(),
                occupant.identity()
                        .map(who -> Text.line(who.name(), NAME_LENGTH))
                        .orElse(null),
                usedMiB.isPresent() ? usedMiB.getAsLong() : null);
    }

    private static Condition ready(Survey survey, List<Condition> previous, Instant now) {
        String problems = String.join("; ", survey.problems());
        long measured = survey.cards().stream()
                .filter(card -> card.measured() || card.failedWith(Unavailable.CLOSED_FOR_RESET))
                .count();
        if (measured > 0) {
            String message = "The agent reads %s %s.".formatted(measured, measured == 1 ? "card" : "cards");
            return Conditions.next(
                    previous,
                    GpuNodeStatus.READY,
                    true,
                    "CardsRead",
                    problems.isEmpty() ? message : message + " Left out: " + problems,
                    now);
        }
        String reason = survey.driverVersion().isPresent() ? "NoCardRead" : "NoDriver";
        return Conditions.next(
                previous,
                GpuNodeStatus.READY,
                false,
                reason,
                problems.isEmpty() ? "The driver lists no card." : problems,
                now);
    }

    private static Condition sharing(List<GpuStatus> gpus, Rules rules, List<Condition> previous, Instant now) {
        if (rules.devicePlugin()) {
            return Conditions.next(
                    previous,
                    GpuNodeStatus.SHARING,
                    false,
                    "DevicePlugin",
                    "A device plugin or a DRA driver hands out the node's GPUs without asking Berth, which only watches them."
                            + " To share them, turn it off and end its pods. For NVIDIA's device plugin, set the node label nvidia.com/gpu.deploy.device-plugin=false.",
                    now);
        }
        return gpus.stream().anyMatch(GpuStatus::available)
                ? Conditions.next(previous, GpuNodeStatus.SHARING, true, "TakingGrants", "The node takes grants.", now)
                : Conditions.next(
                        previous,
                        GpuNodeStatus.SHARING,
                        false,
                        "NoCardAvailable",
                        "No card takes grants; see Ready, and each card's reason.",
                        now);
    }
}
