package dev.berth.operator.usage;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.EnergyAccount;
import dev.berth.api.PowerPolicyStatus;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class PolicyEnergyTest {
    private static final PowerPolicyStatus BARE = new PowerPolicyStatus(2, 0, List.of(), 1L, 0, 0, List.of(), null);

    @Test
    void keepsItsTotalsWhileARemovedNodesEnergyIsOnItsWay() {
        PowerPolicyStatus first =
                PolicyEnergy.next(Optional.empty(), BARE, List.of(new EnergyAccount("p", "red", 10, 1)), Instant.EPOCH);
        PowerPolicyStatus later = PolicyEnergy.next(Optional.of(first), BARE, List.of(), Instant.ofEpochSecond(60));
        assertThat(later).usingRecursiveComparison().ignoringFields("countedAt").isEqualTo(first);
    }

    @Test
    void addsUpTheNodesOnceAMinute() {
        List<EnergyAccount> accounts = List.of(
                new EnergyAccount("p", "red", 10, 1),
                new EnergyAccount("p", "red", 20, 2),
                new EnergyAccount("p", null, 5, 0.5));
        PowerPolicyStatus first = PolicyEnergy.next(Optional.empty(), BARE, accounts, Instant.EPOCH);
        assertThat(first.energyJoules()).isEqualTo(35);
        assertThat(first.co2Kg()).isEqualTo(3.5);
        assertThat(first.namespaces()).containsExactly(new EnergyAccount(null, "red", 30, 3));

        List<EnergyAccount> later = List.of(new EnergyAccount("p", "red", 90, 9));
        assertThat(PolicyEnergy.next(Optional.of(first), BARE, later, Instant.ofEpochSecond(59)))
                .isEqualTo(first);
        assertThat(PolicyEnergy.next(Optional.of(first), BARE, later, Instant.ofEpochSecond(60))
                        .energyJoules())
                .isEqualTo(90);
    }
}
