package dev.berth.cli.gpu;

import dev.berth.api.GpuNodeSpec;
import dev.berth.api.GpuStatus;
import dev.berth.cli.model.Machine;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** The lists that cordon, uncordon and drain write. GPUs go in by UUID, since an index may change at a reboot. */
final class Cordons {
    private static final String CORDONED = "cordonedGpus";
    private static final String DRAINED = "drainedGpus";

    private Cordons() {}

    static Map<String, List<?>> cordon(GpuNodeSpec spec, List<GpuStatus> cards) {
        return Map.of(CORDONED, with(cordoned(spec), cards));
    }

    static Map<String, List<?>> drain(GpuNodeSpec spec, List<GpuStatus> cards) {
        return Map.of(CORDONED, with(cordoned(spec), cards), DRAINED, with(spec.drainedGpus(), cards));
    }

    /** An entry can be taken off by its own spelling too, for a GPU that has left the node. */
    static Map<String, List<?>> uncordon(Machine machine, List<String> names) {
        List<Object> entries = Stream.concat(cordoned(machine.spec()).stream(), machine.spec().drainedGpus().stream())
                .toList();
        Set<Object> lifted = new HashSet<>();
        for (String name : names) {
            List<Object> spelled = entries.stream()
                    .filter(entry -> name.equals("all") || name.equalsIgnoreCase(entry.toString()))
                    .toList();
            lifted.addAll(spelled);
            if (!name.equals("all")
                    && (spelled.isEmpty() || machine.status().gpus().stream().anyMatch(card -> names(name, card)))) {
                GpuStatus card = machine.card(name);
                entries.stream().filter(entry -> names(entry, card)).forEach(lifted::add);
            }
        }
        return Map.of(
                CORDONED,
                cordoned(machine.spec()).stream()
                        .filter(entry -> !lifted.contains(entry))
                        .toList(),
                DRAINED,
                machine.spec().drainedGpus().stream()
                        .filter(entry -> !lifted.contains(entry))
                        .toList());
    }

    static boolean names(Object entry, GpuStatus card) {
        String text = entry.toString().strip();
        return text.equalsIgnoreCase(card.uuid()) || text.equals(String.valueOf(card.index()));
    }

    private static List<Object> cordoned(GpuNodeSpec spec) {
        return spec.cordonedGpus().stream().map(entry -> entry.getValue()).toList();
    }

    private static List<Object> with(List<?> entries, List<GpuStatus> cards) {
        return Stream.<Object>concat(
                        entries.stream(),
                        cards.stream()
                                .filter(card -> entries.stream().noneMatch(entry -> names(entry, card)))
                                .map(GpuStatus::uuid))
                .toList();
    }
}
