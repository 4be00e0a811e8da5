package dev.berth.operator.cache;

import dev.berth.operator.placement.filter.Resources;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.ResourceRequirements;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Adds up a pod's requests as the scheduler does. */
final class PodResources {
    private static final Resources ONE_POD = new Resources(Map.of("pods", 1000L));
    /** Far beyond any node, and small enough that sums cannot overflow. */
    private static final BigDecimal LARGEST = BigDecimal.valueOf(1L << 57);

    private PodResources() {}

    /** The larger of the init peak and the containers plus sidecars; a sidecar runs beside the init containers after it. */
    static Resources of(PodSpec pod, PodStatus status) {
        Resources sidecars = Resources.NONE;
        Resources initPeak = Resources.NONE;
        for (Container init : pod.getInitContainers()) {
            Resources running = sum(sidecars, isSidecar(init) ? held(init, status) : requests(init.getResources()));
            initPeak = initPeak.max(running);
            if (isSidecar(init)) {
                sidecars = running;
            }
        }
        Resources steady = pod.getContainers().stream()
                .map(container -> held(container, status))
                .reduce(sidecars, PodResources::sum);
        Map<String, Long> amounts = new HashMap<>(steady.max(initPeak).amounts());
        amounts.putAll(requests(pod.getResources()).amounts());
        return new Resources(amounts).plus(read(pod.getOverhead())).plus(ONE_POD);
    }

    /** A container that is being resized in place counts with its larger size, unless the new one can never fit. */
    private static Resources held(Container container, PodStatus status) {
        Resources wanted = requests(container.getResources());
        return Stream.concat(status.getContainerStatuses().stream(), status.getInitContainerStatuses().stream())
                .filter(each -> each.getResources() != null && each.getName().equals(container.getName()))
                .findFirst()
                .map(each -> requests(each.getResources())
                        .max(read(each.getAllocatedResources()))
                        .max(isResizeInfeasible(status) ? Resources.NONE : wanted))
                .orElse(wanted);
    }

    private static boolean isResizeInfeasible(PodStatus status) {
        return status.getConditions().stream()
                .anyMatch(each -> "PodResizePending".equals(each.getType()) && "Infeasible".equals(each.getReason()));
    }

    private static Resources sum(Resources one, Resources other) {
        Map<String, Long> amounts = new HashMap<>(one.amounts());
        other.amounts()
                .forEach((name, amount) -> amounts.merge(name, amount, (a, b) -> Math.min(a + b, LARGEST.longValue())));
        return new Resources(amounts);
    }

    static boolean isSidecar(Container init) {
        return "Always".equals(init.getRestartPolicy());
    }

    static Resources read(Map<String, Quantity> quantities) {
        return new Resources(quantities.entrySet().stream()
                .collect(Collectors.toUnmodifiableMap(
                        entry -> entry.getKey().intern(),
                        entry -> entry.getValue()
                                .getNumericalAmount()
                                .movePointRight(3)
                                .min(LARGEST)
                                .setScale(0, RoundingMode.CEILING)
                                .longValue())));
    }

    private static Resources requests(@Nullable ResourceRequirements resources) {
        return resources == null ? Resources.NONE : read(resources.getRequests());
    }
}
