package dev.berth.cli.model;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.GpuStatus;
import dev.berth.api.MlPhase;
import dev.berth.api.PodRef;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The phases and power in a GpuNode's status. */
public record Meters(List<Card> gpus, List<Pod> pods) {
    public record Card(
            String uuid,
            @Nullable MlPhase mlPhase,
            @Nullable Draw energy) {
        public @Nullable Double powerW() {
            return energy == null ? null : energy.powerW();
        }
    }

    public record Draw(@Nullable Double powerW) {}

    public record Pod(PodRef pod, @Nullable MlPhase mlPhase) {}

    public Meters {
        gpus = requireNonNullElse(gpus, List.of());
        pods = requireNonNullElse(pods, List.of());
    }

    public Card of(GpuStatus card) {
        return gpus.stream()
                .filter(each -> each.uuid().equals(card.uuid()))
                .findFirst()
                .orElseGet(() -> new Card(card.uuid(), null, null));
    }

    public Optional<MlPhase> phaseOf(PodRef pod) {
        return pods.stream()
                .filter(each -> each.pod().uid().equals(pod.uid()))
                .findFirst()
                .map(Pod::mlPhase);
    }
}
