package dev.berth.agent.app.inspect;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.gpu.GpuReading;
import dev.berth.agent.gpu.GpuSensors;
import dev.berth.agent.gpu.ProcessInfo;
import dev.berth.agent.host.PodCgroup;
import dev.berth.agent.host.ProcessIdentity;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A GPU as {@code inspect} prints it. A figure that is not known is null, and is left out of the output. */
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
            ProcessInfo.Kind kind,
            @Nullable Long usedMiB,
            @Nullable String podUid,
            @Nullable String containerId) {
        static InspectedProcess of(GpuProcess process) {
            ProcessInfo listed = process.listed();
            return new InspectedProcess(
                    listed.pid(),
                    process.identity().map(ProcessIdentity::name).orElse(null),
                    listed.kind(),
                    listed.usedMiB().isPresent() ? listed.usedMiB().getAsLong() : null,
                    process.podUid().orElse(null),
                    process.identity()
                            .flatMap(ProcessIdentity::cgroup)
                            .flatMap(PodCgroup::containerId)
                            .orElse(null));
        }
    }

    static InspectedGpu of(
            GpuReading.Measured gpu, String driverVersion, Optional<GpuSensors> sensors, List<GpuProcess> processes) {
        return new InspectedGpu(
                gpu.index(),
                gpu.uuid(),
                gpu.model(),
                driverVersion,
                gpu.totalMiB(),
                gpu.usableMiB(),
                gpu.usedMiB(),
                real(sensors, GpuSensors::powerW),
                real(sensors, GpuSensors::powerLimitW),
                whole(sensors, GpuSensors::graphicsClockMHz),
                whole(sensors, GpuSensors::maxGraphicsClockMHz),
                whole(sensors, GpuSensors::memoryClockMHz),
                whole(sensors, GpuSensors::utilizationPercent),
                processes.stream().map(InspectedProcess::of).toList(),
                null,
                null);
    }

    static InspectedGpu of(GpuReading.Failed gpu, String driverVersion, Optional<GpuSensors> sensors) {
        return new InspectedGpu(
                gpu.index(),
                gpu.uuid().orElse(null),
                gpu.model().orElse(null),
                driverVersion,
                null,
                null,
                null,
                real(sensors, GpuSensors::powerW),
                real(sensors, GpuSensors::powerLimitW),
                whole(sensors, GpuSensors::graphicsClockMHz),
                whole(sensors, GpuSensors::maxGraphicsClockMHz),
                whole(sensors, GpuSensors::memoryClockMHz),
                whole(sensors, GpuSensors::utilizationPercent),
                null,
                gpu.reason().code(),
                gpu.detail());
    }

    private static @Nullable Double real(Optional<GpuSensors> sensors, Function<GpuSensors, OptionalDouble> field) {
        return sensors.map(field)
                .filter(OptionalDouble::isPresent)
                .map(OptionalDouble::getAsDouble)
                .orElse(null);
    }

    private static @Nullable Integer whole(Optional<GpuSensors> sensors, Function<GpuSensors, OptionalInt> field) {
        return sensors.map(field)
                .filter(OptionalInt::isPresent)
                .map(OptionalInt::getAsInt)
                .orElse(null);
    }
}
