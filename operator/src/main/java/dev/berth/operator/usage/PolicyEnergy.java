package dev.berth.operator.usage;

import dev.berth.api.EnergyAccount;
import dev.berth.api.NodeEnergy;
import dev.berth.api.PowerPolicyStatus;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** Adds up the nodes' accounts of one policy. */
public final class PolicyEnergy {
    private static final Duration RENEWAL = Duration.ofMinutes(1);

    private PolicyEnergy() {}

    /** {@code bare} with the energy; or the stored status, while only the figures differ and those are under a minute old. */
    public static PowerPolicyStatus next(
            Optional<PowerPolicyStatus> stored, PowerPolicyStatus bare, List<EnergyAccount> accounts, Instant now) {
        Map<String, EnergyAccount> byNamespace = new TreeMap<>();
        for (EnergyAccount account : accounts) {
            if (account.namespace() != null) {
                byNamespace.merge(
                        account.namespace(),
                        new EnergyAccount(null, account.namespace(), account.energyJoules(), account.co2Kg()),
                        EnergyAccount::plus);
            }
        }
        double joules = NodeEnergy.joules(accounts);
        // A removed node's last energy reaches its history a moment after its GpuNode has gone.
        Optional<PowerPolicyStatus> ahead = stored.filter(status -> status.energyJoules() > joules);
        PowerPolicyStatus fresh = new PowerPolicyStatus(
                bare.nodes(),
                bare.failures(),
                bare.conditions(),
                bare.observedGeneration(),
                ahead.map(PowerPolicyStatus::energyJoules).orElse(joules),
                ahead.map(PowerPolicyStatus::co2Kg)
                        .orElseGet(() -> accounts.stream()
                                .mapToDouble(EnergyAccount::co2Kg)
                                .sum()),
                ahead.map(PowerPolicyStatus::namespaces).orElseGet(() -> List.copyOf(byNamespace.values())),
                now.truncatedTo(ChronoUnit.SECONDS).toString());
        return stored.filter(status -> outline(status).equals(outline(fresh))
                        && untilDue(status, now).isPositive())
                .orElse(fresh);
    }

    public static Duration untilDue(PowerPolicyStatus status, Instant now) {
        return status.countedAt() == null
                ? Duration.ZERO
                : Duration.between(now, Instant.parse(status.countedAt()).plus(RENEWAL));
    }

    private static List<Object> outline(PowerPolicyStatus status) {
        return List.of(
                status.nodes(),
                status.failures(),
                status.conditions(),
                Optional.ofNullable(status.observedGeneration()),
                status.namespaces().size());
    }
}
