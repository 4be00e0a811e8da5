package dev.berth.agent.power.energy;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.agent.power.plan.PowerPlan;
import dev.berth.agent.telemetry.phase.GpuTelemetry;
import dev.berth.agent.telemetry.phase.Seconds;
import dev.berth.agent.telemetry.phase.TelemetrySample;
import dev.berth.api.AdaptiveResult;
import dev.berth.api.EnergyAccount;
import dev.berth.api.GpuEnergy;
import dev.berth.api.MlPhase;
import dev.berth.api.PodRef;
import dev.berth.api.PodUsage;
import dev.berth.usage.VramPeak;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Adds up each GPU's and each pod's energy and time per phase. The totals are stored in the GpuNode's status, and
 * continue from there after a restart.
 */
public final class EnergyLedger {
    /** An ended pod stays listed so that an operator that was away still finds its last figures. */
    private static final Duration ENDED_KEPT = Duration.ofHours(1);

    private static final int MOST_ENDED = 64;

    /**
     * Says whom the energy is charged to: the pods with a grant, by UID, and the policy with its grid's CO2 intensity.
     */
    public record Attribution(Map<String, PodRef> pods, Optional<String> policy, double kgCo2PerKwh) {}

    private static final class GpuAccount {
        final UsageTotals totals;
        final EnergyMeter meter;
        double restJoules;
        double co2Kg;

        @Nullable
        Double powerW;

        @Nullable
        Integer utilizationPercent;

        Optional<MlPhase> phase = Optional.empty();

        GpuAccount(UsageTotals totals, OptionalLong counter) {
            this.totals = totals;
            this.meter = new EnergyMeter(counter);
        }
    }

    private static final class PodAccount {
        final PodRef pod;
        final UsageTotals totals;

        @Nullable
        MlPhase phase;

        @Nullable
        AdaptiveResult adaptive;

        @Nullable
        Instant startedAt;

        @Nullable
        Instant endedAt;

        @Nullable
        VramPeak vram;

        @Nullable
        Integer utilizationPercent;

        PodAccount(PodRef pod, UsageTotals totals) {
            this.pod = pod;
            this.totals = totals;
        }
    }

    private final Map<String, GpuAccount> gpus = new HashMap<>();
    private final Map<String, PodAccount> pods = new TreeMap<>();
    private final EnergyAccounts accounts = new EnergyAccounts();
    private @Nullable Duration lastAt;

    /**
     * Continues from the stored totals. A GPU's energy counter restarts at a reboot, so only one of the same boot is
     * used.
     */
    public EnergyLedger(NodeUsage stored, boolean sameBoot) {
        stored.gpus().forEach((uuid, gpu) -> {
            Long counter = gpu.energy().counterMillijoules();
            GpuAccount account = new GpuAccount(
                    new UsageTotals(gpu.joules(), gpu.phaseSeconds()),
                    sameBoot && counter != null ? OptionalLong.of(counter) : OptionalLong.empty());
            account.restJoules = gpu.energy().restJoules();
            account.co2Kg = gpu.energy().co2Kg();
            gpus.put(uuid, account);
        });
        for (PodUsage pod : stored.pods()) {
            PodAccount account = new PodAccount(pod.pod(), new UsageTotals(pod.energyJoules(), pod.phaseSeconds()));
            account.adaptive = pod.adaptive();
            account.vram = pod.vram();
            account.startedAt =
                    Optional.ofNullable(pod.startedAt()).map(Instant::parse).orElse(null);
            account.endedAt =
                    Optional.ofNullable(pod.endedAt()).map(Instant::parse).orElse(null);
            pods.put(pod.pod().uid(), account);
        }
        stored.accounts().forEach(accounts::add);
    }

    /** Records the energy that each GPU has used since the last sample, and returns it by UUID. */
    public Map<String, Double> meter(TelemetrySample telemetry, Attribution attribution) {
        Map<String, Double> used = new HashMap<>();
        for (GpuTelemetry gpu : telemetry.gpus()) {
            GpuAccount account =
                    gpus.computeIfAbsent(gpu.uuid(), _ -> new GpuAccount(new UsageTotals(), OptionalLong.empty()));
            double joules = account.meter.next(
                    telemetry.at(),
                    gpu.sample().energyMillijoules(),
                    gpu.sample().powerW());
            account.powerW = gpu.sample().powerW().isPresent()
                    ? Math.rint(gpu.sample().powerW().getAsDouble())
                    : null;
            OptionalInt percent = gpu.sample().utilizationPercent();
            account.utilizationPercent = percent.isPresent() ? percent.getAsInt() : null;
            double restJoules = joules;
            for (Map.Entry<String, Double> share : EnergyShares.of(gpu).entrySet()) {
                PodRef pod = requireNonNull(attribution.pods().get(share.getKey()));
                double own = joules * share.getValue();
                pods.computeIfAbsent(pod.uid(), _ -> new PodAccount(pod, new UsageTotals()))
                        .totals
                        .use(own);
                charge(attribution, pod.namespace(), own);
                restJoules -= own;
            }
            charge(attribution, null, Math.max(0, restJoules));
            account.restJoules += Math.max(0, restJoules);
            account.co2Kg += EnergyAccounts.co2Kg(joules, attribution.kgCo2PerKwh());
            account.totals.use(joules);
            used.put(gpu.uuid(), joules);
        }
        Map<String, Integer> percents = PodUtilization.of(telemetry);
        pods.forEach((uid, account) -> account.utilizationPercent = percents.get(uid));
        return used;
    }

    /** Raises the pod's peak to what it holds now. */
    public void notePeak(PodRef pod, VramPeak now) {
        if (now.suggestedMiB() > 0) {
            PodAccount account = pods.computeIfAbsent(pod.uid(), _ -> new PodAccount(pod, new UsageTotals()));
            account.vram = now.max(requireNonNullElse(account.vram, VramPeak.NONE));
        }
    }

    /**
     * Adds the time since the last sample to the phases that were in force, and then takes the phases from the plan.
     */
    public void follow(Duration at, PowerPlan plan) {
        double elapsedS = lastAt == null ? 0 : Seconds.between(lastAt, at);
        lastAt = at;
        gpus.forEach((uuid, account) -> {
            account.phase.ifPresent(phase -> account.totals.spend(phase, elapsedS));
            account.phase = Optional.ofNullable(plan.gpus().get(uuid)).map(PowerPlan.GpuPlan::phase);
        });
        pods.forEach((uid, account) -> {
            if (account.phase != null) {
                account.totals.spend(account.phase, elapsedS);
            }
            PowerPlan.PodPlan pod = plan.pods().get(uid);
            account.phase = pod == null ? null : pod.phase();
            if (pod != null) {
                account.adaptive = pod.saving()
                        .map(saving -> new AdaptiveResult(
                                Math.rint(saving.energyPercent() * 10) / 10,
                                Math.rint(saving.slowdownPercent() * 10) / 10))
                        .orElse(null);
            }
        });
    }

    /** Notes when each pod starts and when its grant ends, and drops the oldest of the ended pods. */
    public void close(Set<String> grantedPodUids, Instant now) {
        pods.values().stream()
                .filter(account -> account.startedAt == null && account.phase != null)
                .forEach(account -> account.startedAt = now.truncatedTo(ChronoUnit.MILLIS));
        pods.forEach((uid, account) -> account.endedAt = grantedPodUids.contains(uid)
                ? null
                : requireNonNullElse(account.endedAt, now.truncatedTo(ChronoUnit.SECONDS)));
        pods.values()
                .removeIf(account -> account.endedAt != null
                        && account.endedAt.plus(ENDED_KEPT).isBefore(now));
        pods.values().stream()
                .filter(account -> account.endedAt != null)
                .sorted(Comparator.comparing((PodAccount account) -> requireNonNull(account.endedAt))
                        .reversed())
                .skip(MOST_ENDED)
                .toList()
                .forEach(account -> pods.remove(account.pod.uid()));
    }

    public NodeUsage usage() {
        Map<String, NodeUsage.GpuUsage> byGpu = new HashMap<>();
        gpus.forEach((uuid, account) -> {
            OptionalLong counter = account.meter.counterMillijoules();
            GpuEnergy energy = new GpuEnergy(
                    UsageTotals.rounded(account.restJoules),
                    account.co2Kg,
                    counter.isPresent() ? counter.getAsLong() : null,
                    account.powerW);
            byGpu.put(
                    uuid,
                    new NodeUsage.GpuUsage(
                            account.phase,
                            account.utilizationPercent,
                            account.totals.joules(),
                            account.totals.seconds(),
                            energy));
        });
        return new NodeUsage(
                byGpu,
                pods.values().stream()
                        .map(account -> new PodUsage(
                                account.pod,
                                account.phase,
                                account.totals.joules(),
                                account.totals.seconds(),
                                account.adaptive,
                                Objects.toString(account.startedAt, null),
                                Objects.toString(account.endedAt, null),
                                account.vram,
                                account.utilizationPercent))
                        .toList(),
                accounts.list());
    }

    private void charge(Attribution attribution, @Nullable String namespace, double joules) {
        accounts.add(new EnergyAccount(
                attribution.policy().orElse(null),
                namespace,
                joules,
                EnergyAccounts.co2Kg(joules, attribution.kgCo2PerKwh())));
    }
}
