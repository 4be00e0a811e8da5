package dev.berth.agent.inspect;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.berth.agent.gpu.CardReading;
import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.gpu.Sensors;
import dev.berth.agent.process.Identity;
import dev.berth.agent.process.Occupant;
import dev.berth.agent.process.PodCgroup;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A card as {@code inspect} prints it. What is not known is null, and left out. */
@JsonInclude(JsonInclude.Include.NON_NULL)
record InspectedGpu(
        int index,
        @Nullable String uuid,
        @Nullable String model,
        String driverVersion,
        @Nullable Long totalMiB,
        @Nullable Long usableMiB,
        @Nullable Long usedMiB,
        @Nullable Double powerW,
        @Nullable Double powerLimitW,
        @Nullable Integer graphicsClockMHz,
        @Nullable Integer maxGraphicsClockMHz,
        @Nullable Integer memoryClockMHz,
        @Nullable Integer utilizationPercent,
        @Nullable List<InspectedProcess> processes,
        @Nullable String reason,
        @Nullable String message) {

    @JsonInclude(JsonInclude.Include.NON_NULL)
    record InspectedProcess(
            long pid,
            @Nullable String name,
            GpuProcess.Kind kind,
            @Nullable Long usedMiB,
            @Nullable String podUid,
            @Nullable String containerId) {
        static InspectedProcess of(Occupant occupant) {
            GpuProcess listed = occupant.listed();
            return new InspectedProcess(
                    listed.pid(),
                    occupant.identity().map(Identity::name).orElse(null),
                    listed.kind(),
                    listed.usedMiB().isPresent() ? listed.usedMiB().getAsLong() : null,
                    occupant.podUid().orElse(null),
                    occupant.identity()
                            .flatMap(Identity::cgroup)
                            .flatMap(PodCgroup::containerId)
                            .orElse(null));
        }
    }

    static InspectedGpu of(
            CardReading.Measured card, String driverVersion, Optional<Sensors> sensors, List<Occupant> occupants) {
        return new InspectedGpu(
                card.index(),
                card.uuid(),
                card.model(),
                driverVersion,
                card.totalMiB(),
                card.usableMiB(),
                card.usedMiB(),
                real(sensors, Sensors::powerW),
                real(sensors, Sensors::powerLimitW),
                whole(sensors, Sensors::graphicsClockMHz),
                whole(sensors, Sensors::maxGraphicsClockMHz),
                whole(sensors, Sensors::memoryClockMHz),
                whole(sensors, Sensors::utilizationPercent),
                occupants.stream().map(InspectedProcess::of).toList(),
                null,
                null);
    }

    static InspectedGpu of(CardReading.Failed card, String driverVersion, Optional<Sensors> sensors) {
        return new InspectedGpu(
                card.index(),
                card.uuid().orElse(null),
                card.model().orElse(null),
                driverVersion,
                null,
                null,
                null,
                real(sensors, Sensors::powerW),
                real(sensors, Sensors::powerLimitW),
                whole(sensors, Sensors::graphicsClockMHz),
                whole(sensors, Sensors::maxGraphicsClockMHz),
                whole(sensors, Sensors::memoryClockMHz),
                whole(sensors, Sensors::utilizationPercent),
                null,
                card.reason().code(),
                card.detail());
    }

    private static @Nullable Double real(Optional<Sensors> sensors, Function<Sensors, OptionalDouble> field) {
        return sensors.map(field)
                .filter(OptionalDouble::isPresent)
                .map(OptionalDouble::getAsDouble)
                .orElse(null);
    }

    private static @Nullable Integer whole(Optional<Sensors> sensors, Function<Sensors, OptionalInt> field) {
        return sensors.map(field)
                .filter(OptionalInt::isPresent)
                .map(OptionalInt::getAsInt)
                .orElse(null);
    }
}
