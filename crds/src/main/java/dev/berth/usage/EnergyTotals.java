package dev.berth.usage;

import dev.berth.api.EnergyAccount;
import dev.berth.api.NodeEnergy;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** All the energy of every node that the cluster has had: what the histories hold, and what the GpuNodes add to that. */
public final class EnergyTotals {
    /** The part of a GpuNodeHistory that concerns energy. */
    public record History(
            String name,
            String uid,
            NodeEnergy energy,
            @Nullable String mergedUid) {}

    /** The part of a GpuNode that concerns energy. */
    public record Present(String name, String uid, List<EnergyAccount> accounts) {}

    private EnergyTotals() {}

    public static Map<String, List<EnergyAccount>> byNode(Collection<History> histories, Collection<Present> nodes) {
        Set<String> merged = histories.stream()
                .map(History::mergedUid)
                .filter(Objects::nonNull)
                .collect(Collectors.toSet());
        Map<String, NodeEnergy> energy = new TreeMap<>();
        histories.stream()
                .filter(history -> !merged.contains(history.uid()))
                .forEach(history -> energy.put(history.name(), history.energy()));
        nodes.forEach(node -> energy.put(
                node.name(), energy.getOrDefault(node.name(), NodeEnergy.NONE).updated(node.uid(), node.accounts())));
        Map<String, List<EnergyAccount>> accounts = new TreeMap<>();
        energy.forEach((node, total) -> accounts.put(node, total.accounts()));
        return accounts;
    }
}
