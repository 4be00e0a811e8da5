package dev.berth.agent.kube.status;

import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GpuNodeStatusBuilder;
import dev.berth.api.GpuStatus;
import dev.berth.api.GpuStatusBuilder;
import dev.berth.api.GrantAnswer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** Says how much a status differs from the stored one. The larger the change, the sooner it is written. */
public enum StatusChange {
    NONE,
    /** Use has moved within its grant, or energy has been used. */
    DRIFT,
    /** Use has moved in a way that affects scheduling, or a phase, a cap or only the generation has changed. */
    PLANNING,
    /** An answer, a checkpoint, a GPU's availability or a condition has changed. */
    DECISION;

    public static StatusChange between(GpuNodeStatus stored, GpuNodeStatus wanted) {
        if (stored.equals(wanted)) {
            return NONE;
        }
        if (!decisions(stored).equals(decisions(wanted))) {
            return DECISION;
        }
        return planningFigures(stored).equals(planningFigures(wanted)) ? DRIFT : PLANNING;
    }

    /** Returns the status without its measurements. A field that is added later therefore counts as a decision by default. */
    private static GpuNodeStatus decisions(GpuNodeStatus status) {
        return GpuNodeStatusBuilder.builder(status)
                .gpus(status.gpus().stream().map(StatusChange::decisions).toList())
                .grants(status.grants().stream().map(StatusChange::decisions).toList())
                .unmanagedPods(List.of())
                .pods(List.of())
                .energy(List.of())
                .summary(null)
                .observedGeneration(0)
                .build();
    }

    /** That a pod has a cap is only reported. A suggested size counts, because the pod may be about to end. */
    private static GrantAnswer decisions(GrantAnswer answer) {
        GrantAnswer.Cap cap = answer.cap();
        return answer.withCap(cap == null || cap.suggestedMiB() == null ? null : cap)
                .withGpus(answer.gpus().stream()
                        .map(use -> new GrantAnswer.Use(use.uuid(), use.vramMiB(), 0))
                        .toList());
    }

    private static GpuStatus decisions(GpuStatus gpu) {
        return GpuStatusBuilder.builder(gpu)
                .usedMiB(0)
                .otherMiB(0)
                .otherProcesses(List.of())
                .podProcesses(List.of())
                .mlPhase(null)
                .utilizationPercent(null)
                .energyJoules(null)
                .phaseSeconds(Map.of())
                .energy(null)
                .build();
    }

    private static List<Object> planningFigures(GpuNodeStatus status) {
        List<Object> figures = new ArrayList<>(List.of(status.observedGeneration()));
        for (GpuStatus gpu : status.gpus()) {
            figures.add(Optional.ofNullable(gpu.mlPhase()));
            figures.add(gpu.otherMiB());
            figures.add(gpu.podProcesses());
            figures.add(gpu.otherProcesses().stream()
                    .map(GpuStatus.OtherProcess::pid)
                    .collect(Collectors.toSet()));
        }
        for (GrantAnswer answer : status.grants()) {
            figures.add(Optional.ofNullable(answer.cap()));
            for (GrantAnswer.Use use : answer.gpus()) {
                figures.add(Math.max(use.usedMiB(), use.vramMiB()));
                figures.add(use.usedMiB() > 0);
            }
        }
        status.unmanagedPods().forEach(pod -> figures.add(pod.withoutUse()));
        status.pods().stream()
                .filter(pod -> pod.mlPhase() != null)
                .forEach(pod -> figures.add(List.of(pod.pod().uid(), Optional.ofNullable(pod.mlPhase()))));
        return figures;
    }
}
