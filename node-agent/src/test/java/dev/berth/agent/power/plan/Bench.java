package dev.berth.agent.power.plan;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.agent.gpu.SensorSample;
import dev.berth.agent.gpu.SettingRange;
import dev.berth.agent.telemetry.phase.GpuTelemetry;
import dev.berth.agent.telemetry.phase.PodActivity;
import dev.berth.agent.telemetry.phase.Seconds;
import dev.berth.agent.telemetry.phase.TelemetrySample;
import dev.berth.api.MlPhase;
import dev.berth.api.PowerPolicySpec;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A node of H100s on a virtual clock, whose sensors answer at once, around the real governor. */
final class Bench {
    static final SettingRange H100 = new SettingRange(
            OptionalInt.of(1980),
            IntStream.iterate(345, mhz -> mhz <= 1980, mhz -> mhz + 15).boxed().toList(),
            List.of(1593, 2619),
            Optional.of(new SettingRange.Watts(200, 700)));

    /** What a pod does, with its power over idle at the top clock. */
    record Load(int percent, double watts, double cores, double ioWait) {
        static final Load IDLE = new Load(0, 0, 0, 0);
        static final Load LOADING = new Load(5, 30, 0.1, 0.7);
        static final Load DECODING = new Load(5, 30, 4, 0);
        static final Load COMPUTE = new Load(98, 480, 1, 0);
        static final Load LIGHT_COMPUTE = new Load(98, 170, 1, 0);
        static final Load WAITING = new Load(100, 83, 1, 0);
        static final Load OPTIMIZER = new Load(60, 250, 2.5, 0);
    }

    private final PowerPlanner planner = new PowerPlanner();
    final Map<String, Load> loads = new TreeMap<>();
    final Map<String, MlPhase> hints = new HashMap<>();
    PowerPolicySpec policy;
    SettingRange range = H100;
    List<String> gpus = List.of("a");
    boolean unmanagedProcesses;
    double cpuWait;
    boolean reportsProgress;

    /** The share of a step that stretches as the clock, or the power limit, falls. */
    double clocked = 0.3;

    double stepS = 0.1;
    double steps;
    double seconds;
    int changes;
    PowerPlan plan = new PowerPlan(Map.of(), Map.of(), false);

    Bench(String overrides) {
        setPolicy(overrides);
    }

    void setPolicy(String overrides) {
        KubernetesSerialization yaml = new KubernetesSerialization();
        ObjectNode spec = yaml.convertValue(PowerPolicySpec.DEFAULTS, ObjectNode.class);
        policy = yaml.convertValue(
                spec.setAll(yaml.unmarshal("---\n" + overrides, ObjectNode.class)), PowerPolicySpec.class);
    }

    Bench run(Load load, double spanS) {
        loads.put("pod", load);
        return run(spanS);
    }

    Bench run(double spanS) {
        for (double end = seconds + spanS; seconds < end - 1e-6; ) {
            telemetry(PowerPlan.sampleInterval(plan.lowered(), Duration.ofMillis(500))
                            .toMillis()
                    / 1000.0);
        }
        return this;
    }

    void telemetry(double afterS) {
        PowerCeilings before = setting();
        int mhz = before.graphicsMHz().orElse(1980);
        double share = Math.min(mhz / 1980.0, Math.sqrt(before.powerLimitW().orElse(700) / 700.0));
        seconds += afterS;
        steps += afterS / stepS / (1 + clocked * (1 / share - 1));
        Duration now = Seconds.toDuration(seconds);
        int asked = loads.values().stream().mapToInt(Load::percent).sum();
        double watts = 70
                + share
                        * share
                        * loads.values().stream().mapToDouble(Load::watts).sum();
        Map<String, Set<Long>> pids = new HashMap<>();
        Map<Long, Integer> percents = new HashMap<>();
        Map<String, PodActivity> pods = new HashMap<>();
        loads.forEach((pod, load) -> {
            pids.put(pod, Set.of((long) pod.hashCode()));
            percents.put((long) pod.hashCode(), load.percent() * 100 / Math.max(100, asked));
            pods.put(
                    pod,
                    new PodActivity(
                            OptionalDouble.of(load.cores()),
                            OptionalDouble.of(load.ioWait()),
                            Optional.ofNullable(hints.get(pod)),
                            Optional.of(new PodActivity.Progress(steps, now)).filter(_ -> reportsProgress),
                            OptionalDouble.of(cpuWait)));
        });
        SensorSample sample = new SensorSample(
                OptionalInt.of(Math.min(100, asked)),
                Optional.of(percents),
                Optional.empty(),
                OptionalDouble.of(watts),
                OptionalInt.of(mhz),
                OptionalLong.empty(),
                SensorSample.Links.NONE);
        plan = planner.next(
                new TelemetrySample(
                        now,
                        gpus.stream()
                                .map(uuid -> new GpuTelemetry(uuid, range, sample, pids, unmanagedProcesses))
                                .toList(),
                        pods),
                gpus.stream().collect(Collectors.toMap(uuid -> uuid, _ -> watts * afterS)),
                policy);
        changes += setting().equals(before) ? 0 : 1;
    }

    PowerCeilings setting() {
        return plan.gpus().isEmpty()
                ? PowerCeilings.AS_FOUND
                : plan.gpus().get("a").setting();
    }

    MlPhase phase() {
        return plan.pods().get("pod").phase();
    }
}
