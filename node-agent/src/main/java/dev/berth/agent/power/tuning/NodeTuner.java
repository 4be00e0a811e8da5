package dev.berth.agent.power.tuning;

import dev.berth.agent.gpu.GpuSetting;
import dev.berth.agent.gpu.PowerDriver;
import dev.berth.agent.host.HostSettings;
import dev.berth.agent.host.Journal;
import dev.berth.agent.power.plan.PowerCeilings;
import dev.berth.agent.power.plan.PowerPlan;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Makes the GPUs and the cores follow a plan. It restores every setting in the journal that the plan does not ask for.
 */
public final class NodeTuner {
    public static final PowerPlan AS_FOUND = new PowerPlan(Map.of(), Map.of(), false);

    private static final Set<String> SETTINGS =
            Stream.of(GpuSetting.values()).map(GpuSetting::name).collect(Collectors.toSet());

    private record Tuned(GpuTuner tuner, LatestValueWorker<Map<GpuSetting, Long>> worker) {}

    private final PowerDriver driver;
    private final Journal journal;
    private final Map<String, Tuned> gpus = new TreeMap<>();
    private final LatestValueWorker<Map<String, Double>> cores;
    private boolean journalRead;

    public NodeTuner(PowerDriver driver, HostSettings host) {
        this.driver = driver;
        this.journal = host.journal();
        this.cores = new LatestValueWorker<>(
                "the CPUs' frequency", Thread::startVirtualThread, new CpuFrequencyTuner(host)::apply);
    }

    /**
     * Starts the changes, and returns the errors so far. If {@code persistent} is set, it also turns persistence mode
     * on.
     */
    public List<TuningError> follow(PowerPlan plan, boolean persistent, Duration now) {
        if (!journalRead) {
            try {
                journal.entries().stream()
                        .filter(entry -> SETTINGS.contains(entry.setting()))
                        .forEach(entry -> tuned(entry.target()));
                journalRead = true;
            } catch (IOException e) {
                return List.of(TuningError.ofJournal(e));
            }
        }
        plan.gpus().keySet().forEach(this::tuned);
        List<TuningError> errors = new ArrayList<>();
        gpus.forEach((uuid, gpu) -> {
            PowerPlan.GpuPlan wanted = plan.gpus().get(uuid);
            errors.addAll(
                    gpu.worker().offer(wanted == null ? Map.of() : settings(wanted.setting(), persistent), false, now));
            gpu.tuner()
                    .refusals()
                    .values()
                    .forEach(line -> errors.add(new TuningError(TuningError.Reason.SettingRefused, line)));
        });
        Map<String, Double> shares = new HashMap<>();
        plan.pods().forEach((pod, wanted) -> shares.put(pod, wanted.cpuShare()));
        shares.values().removeIf(share -> share >= 1);
        // The kubelet can give one of the cores to another pod at any time, so a cap is checked repeatedly.
        errors.addAll(cores.offer(shares, !shares.isEmpty(), now));
        return errors;
    }

    /** Returns whether every worker has tried to restore its settings. */
    public boolean settled() {
        return !journalRead
                || (cores.hasFinished(Map.of())
                        && gpus.values().stream().allMatch(gpu -> gpu.worker().hasFinished(Map.of())));
    }

    boolean refuses(String uuid, GpuSetting setting) {
        Tuned gpu = gpus.get(uuid);
        return gpu != null && gpu.tuner().refusals().containsKey(setting);
    }

    OptionalLong applied(String uuid, GpuSetting setting) {
        Tuned gpu = gpus.get(uuid);
        return gpu == null ? OptionalLong.empty() : gpu.tuner().applied(setting);
    }

    /** Stops controlling a setting, without restoring it. */
    void abandon(String uuid, GpuSetting setting) {
        Tuned gpu = tuned(uuid);
        gpu.tuner().abandon(setting);
        gpu.worker().forget();
    }

    public void forgetRefusals() {
        gpus.values().forEach(gpu -> {
            gpu.tuner().forgetRefusals();
            gpu.worker().forget();
        });
    }

    private Tuned tuned(String uuid) {
        return gpus.computeIfAbsent(uuid, _ -> {
            GpuTuner tuner = new GpuTuner(uuid, driver, journal);
            return new Tuned(tuner, new LatestValueWorker<>(uuid, task -> driver.execute(uuid, task), tuner::apply));
        });
    }

    private static Map<GpuSetting, Long> settings(PowerCeilings setting, boolean persistent) {
        Map<GpuSetting, Long> settings = new EnumMap<>(GpuSetting.class);
        setting.graphicsMHz().ifPresent(mhz -> settings.put(GpuSetting.GraphicsClock, (long) mhz));
        setting.memoryMHz().ifPresent(mhz -> settings.put(GpuSetting.MemoryClock, (long) mhz));
        setting.powerLimitW().ifPresent(watts -> settings.put(GpuSetting.PowerLimit, watts * 1000L));
        if (persistent) {
            settings.put(GpuSetting.PersistenceMode, 1L);
        }
        return settings;
    }
}
