package dev.berth.api;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.berth.usage.UsageKey;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A node's energy over all its GpuNodes. An agent that starts without its GpuNode counts from zero again. */
@JsonInclude(JsonInclude.Include.NON_EMPTY)
@JsonIgnoreProperties(ignoreUnknown = true)
public record NodeEnergy(
        @JsonPropertyDescription("The UID of the GpuNode that the latest accounts come from.") @Nullable
        String gpuNodeUid,

        @JsonPropertyDescription("That GpuNode's status.energy, when it was last read.")
        List<EnergyAccount> latest,

        @JsonPropertyDescription("What was counted before the agent last started from zero.")
        List<EnergyAccount> earlier) {
    public static final NodeEnergy NONE = new NodeEnergy(null, List.of(), List.of());

    private static final int MOST_EARLIER = 4096;
    /** The agent rounds each account, so their sum can fall a little when it merges some. */
    private static final double ROUNDING_JOULES = 0.5;

    /** How a GpuNode's accounts relate to the latest ones. */
    public enum Relation {
        CONTINUED,
        RESTARTED,
        /** The agent has not reported yet, or this is an older version of the GpuNode. */
        OUTDATED
    }

    public NodeEnergy {
        latest = requireNonNullElse(latest, List.of());
        earlier = requireNonNullElse(earlier, List.of());
    }

    public static double joules(Collection<EnergyAccount> accounts) {
        return accounts.stream().mapToDouble(EnergyAccount::energyJoules).sum();
    }

    public Relation relationOf(String uid, List<EnergyAccount> accounts) {
        if (accounts.isEmpty()) {
            return Relation.OUTDATED;
        }
        if (joules(accounts) >= joules(latest) - ROUNDING_JOULES) {
            return Relation.CONTINUED;
        }
        return uid.equals(gpuNodeUid) ? Relation.OUTDATED : Relation.RESTARTED;
    }

    /** The totals, brought up to date with the accounts of the GpuNode that has this UID. */
    public NodeEnergy updated(String uid, List<EnergyAccount> accounts) {
        return switch (relationOf(uid, accounts)) {
            case OUTDATED -> this;
            case CONTINUED -> new NodeEnergy(uid, accounts, earlier);
            case RESTARTED -> new NodeEnergy(uid, accounts, merged(accounts()));
        };
    }

    public NodeEnergy plus(NodeEnergy removed) {
        return new NodeEnergy(
                gpuNodeUid,
                latest,
                merged(Stream.concat(earlier.stream(), removed.accounts().stream())
                        .toList()));
    }

    /** A policy and a namespace can appear twice. */
    public List<EnergyAccount> accounts() {
        return Stream.concat(earlier.stream(), latest.stream()).toList();
    }

    private static List<EnergyAccount> merged(List<EnergyAccount> accounts) {
        List<EnergyAccount> largestFirst = summed(accounts.stream()).stream()
                .sorted(Comparator.comparingDouble(EnergyAccount::energyJoules).reversed())
                .toList();
        return summed(Stream.concat(
                largestFirst.stream().limit(MOST_EARLIER),
                largestFirst.stream()
                        .skip(MOST_EARLIER)
                        .map(small -> new EnergyAccount(
                                small.policy(), UsageKey.OTHERS, small.energyJoules(), small.co2Kg()))));
    }

    private static List<EnergyAccount> summed(Stream<EnergyAccount> accounts) {
        Map<List<Optional<String>>, EnergyAccount> sums = new LinkedHashMap<>();
        accounts.forEach(account -> sums.merge(
                List.of(Optional.ofNullable(account.policy()), Optional.ofNullable(account.namespace())),
                account,
                EnergyAccount::plus));
        return List.copyOf(sums.values());
    }
}
