package dev.berth.adoption;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.request.GpuResource;
import dev.berth.request.InvalidValueException;
import dev.berth.request.RequestParser;
import dev.berth.request.Text;
import dev.berth.request.Vram;
import io.fabric8.kubernetes.api.model.Quantity;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BiPredicate;
import java.util.stream.Stream;

/** Reads and rewrites the limits in which a pod's containers ask for a {@link GpuResource}. */
public final class GpuLimits {
    private static final BigDecimal TOO_LARGE = BigDecimal.valueOf(1 << 20);

    private GpuLimits() {}

    /** The names of the container's limits, of any resource, that are not zero. */
    public static Stream<String> namesOf(JsonNode container) {
        return container
                .at("/resources/limits")
                .propertyStream()
                .filter(limit -> !limit.getValue().asText().equals("0"))
                .map(Map.Entry::getKey);
    }

    /** The first MIG device or time slice that the container asks for. Only the device plugin serves those. */
    public static Optional<String> unserved(JsonNode container) {
        return namesOf(container)
                .filter(name -> name.startsWith("nvidia.com/mig-") || name.startsWith("nvidia.com/gpu."))
                .findFirst();
    }

    /** The requests of the containers that make one, in the order in which they start. */
    static List<GpuLayout.Ask> read(JsonNode spec) {
        List<GpuLayout.Ask> asks = new ArrayList<>();
        for (String list : List.of("initContainers", "containers")) {
            for (JsonNode container : spec.path(list)) {
                boolean endsFirst = list.equals("initContainers")
                        && !container.path("restartPolicy").asText().equals("Always");
                GpuLayout.Ask ask = ask(container, endsFirst);
                if (ask.gpus() > 0) {
                    asks.add(ask);
                }
            }
        }
        return asks;
    }

    /** For each resource, the larger of the init containers' peak and the containers plus sidecars. */
    static Map<String, Long> totals(List<GpuLayout.Ask> asks) {
        Map<String, Long> running = new HashMap<>();
        Map<String, Long> peaks = new HashMap<>();
        for (GpuLayout.Ask ask : asks) {
            ask.limits().forEach((resource, amount) -> {
                long sum = running.getOrDefault(resource, 0L) + amount;
                peaks.merge(resource, sum, Math::max);
                if (!ask.endsFirst()) {
                    running.put(resource, sum);
                }
            });
        }
        return peaks;
    }

    /**
     * Sets the chosen limits to zero, since no node offers them. If they were removed instead, a LimitRange would put its
     * default in their place, or refuse the pod for having none.
     */
    static void clear(JsonNode spec, BiPredicate<String, GpuResource> chosen) {
        Containers.of(spec)
                .forEach(container -> Stream.of(GpuResource.values())
                        .filter(resource -> chosen.test(container.path("name").asText(), resource))
                        .forEach(resource -> set(container, resource.key(), "0")));
    }

    /** Undoes {@link #clear} for each limit that is still zero. */
    static void restore(JsonNode spec, ContainerGpus cleared) {
        Containers.of(spec)
                .forEach(container -> cleared.parts().stream()
                        .filter(part ->
                                part.container().equals(container.path("name").asText()))
                        .forEach(part -> part.limits().forEach((resource, amount) -> {
                            if (namesOf(container).noneMatch(resource::equals)) {
                                set(container, resource, amount.toString());
                            }
                        })));
    }

    /** Replaces the limit and the request, where the container has them. */
    public static void set(JsonNode container, String resource, String amount) {
        for (String path : List.of("/resources/limits", "/resources/requests")) {
            if (container.at(path) instanceof ObjectNode amounts && amounts.has(resource)) {
                amounts.put(resource, amount);
            }
        }
    }

    /** The API server respells quantities, so that 80000 arrives as 80k. */
    public static long amountOf(JsonNode container, String resource) {
        String text = container.at("/resources/limits").path(resource).asText("0");
        BigDecimal amount;
        try {
            amount = new Quantity(text).getNumericalAmount();
        } catch (IllegalArgumentException | ArithmeticException e) {
            amount = TOO_LARGE;
        }
        if (amount.signum() < 0
                || amount.compareTo(TOO_LARGE) >= 0
                || amount.stripTrailingZeros().scale() > 0) {
            throw new InvalidValueException(resource + ": " + Text.quote(text)
                    + " is not a plain whole number; write memory in MiB with no unit, such as 4096");
        }
        return amount.longValue();
    }

    private static GpuLayout.Ask ask(JsonNode container, boolean endsFirst) {
        Map<String, Long> limits = new TreeMap<>();
        Map<GpuResource.Unit, Long> byUnit = new HashMap<>();
        namesOf(container).flatMap(name -> GpuResource.named(name).stream()).forEach(resource -> {
            long amount = amountOf(container, resource.key());
            long most = switch (resource.unit()) {
                case GPUS -> RequestParser.MAX_GPUS;
                case MEMORY_PERCENT -> 100;
                case MEBIBYTES, COMPUTE_PERCENT, COMPUTE_PRIORITY -> Long.MAX_VALUE;
            };
            if (amount > most) {
                throw new InvalidValueException(
                        "%s: %s is too much; write at most %s".formatted(resource.key(), amount, most));
            }
            if (amount > 0) {
                limits.put(resource.key(), amount);
                byUnit.merge(resource.unit(), amount, Math::max);
            }
        });
        // As in HAMi, memory or compute with no count means one GPU, and a size wins over a percentage.
        boolean asks = byUnit.keySet().stream().anyMatch(unit -> unit != GpuResource.Unit.COMPUTE_PRIORITY);
        long mib = byUnit.getOrDefault(GpuResource.Unit.MEBIBYTES, 0L);
        long percent = byUnit.getOrDefault(GpuResource.Unit.MEMORY_PERCENT, 0L);
        Vram share = mib > 0 ? new Vram.Size(mib) : new Vram.Percent(percent * Vram.Percent.WHOLE / 100);
        return new GpuLayout.Ask(
                container.path("name").asText(),
                limits,
                byUnit.getOrDefault(GpuResource.Unit.GPUS, asks ? 1L : 0L).intValue(),
                mib + percent > 0 ? share : new Vram.WholeGpu(),
                endsFirst);
    }
}
