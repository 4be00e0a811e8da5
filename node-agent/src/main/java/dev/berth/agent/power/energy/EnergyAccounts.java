package dev.berth.agent.power.energy;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.EnergyAccount;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Adds up energy and CO2 by policy and namespace. */
final class EnergyAccounts {
    /** No namespace can have this name. */
    static final String OTHERS = "(others)";

    static final int MOST = 256;

    private static final double JOULES_PER_KWH = 3.6e6;

    private record Key(String policy, String namespace) {}

    private final Map<Key, EnergyAccount> accounts =
            new TreeMap<>(Comparator.comparing(Key::policy).thenComparing(Key::namespace));

    static double co2Kg(double joules, double kgPerKwh) {
        return joules / JOULES_PER_KWH * kgPerKwh;
    }

    /**
     * Adds to an account. If there are too many, the smallest is merged into "(others)", so that the sum stays right.
     */
    void add(EnergyAccount entry) {
        accounts.merge(key(entry), entry, EnergyAccount::plus);
        while (accounts.size() > MOST) {
            EnergyAccount smallest = accounts.values().stream()
                    .filter(account -> account.policy() != null || !isFolded(account))
                    .min(Comparator.comparing(EnergyAccounts::isFolded)
                            .thenComparingDouble(EnergyAccount::energyJoules))
                    .orElseThrow();
            accounts.remove(key(smallest));
            EnergyAccount folded = new EnergyAccount(
                    isFolded(smallest) ? null : smallest.policy(), OTHERS, smallest.energyJoules(), smallest.co2Kg());
            accounts.merge(key(folded), folded, EnergyAccount::plus);
        }
    }

    List<EnergyAccount> list() {
        return accounts.values().stream()
                .map(account -> new EnergyAccount(
                        account.policy(),
                        account.namespace(),
                        UsageTotals.rounded(account.energyJoules()),
                        account.co2Kg()))
                .toList();
    }

    private static boolean isFolded(EnergyAccount account) {
        return account.namespace() == null || account.namespace().equals(OTHERS);
    }

    private static Key key(EnergyAccount account) {
        return new Key(requireNonNullElse(account.policy(), ""), requireNonNullElse(account.namespace(), ""));
    }
}
