package dev.berth.operator.app;

import dev.berth.api.GrantAnswer;
import dev.berth.api.PodRef;
import dev.berth.operator.cache.GpuNodeRecord;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** Works out which of a node's frozen pods do not fit when its agent thaws them for the last time. */
final class UnthawablePods {
    private UnthawablePods() {}

    /** The agent goes through the grants in the order of its status. */
    static List<PodRef> on(GpuNodeRecord node) {
        List<GrantAnswer> holders = node.answers()
                .filter(answer -> answer.accepted() && !answer.frozen())
                .collect(Collectors.toCollection(ArrayList::new));
        List<PodRef> left = new ArrayList<>();
        for (GrantAnswer frozen : node.answers().filter(GrantAnswer::frozen).toList()) {
            if (frozen.gpus().stream().allMatch(use -> fits(frozen, use, holders, node))) {
                holders.add(frozen);
            } else {
                left.add(frozen.pod());
            }
        }
        return left;
    }

    private static boolean fits(
            GrantAnswer frozen, GrantAnswer.Use wanted, List<GrantAnswer> holders, GpuNodeRecord node) {
        long bookedMiB = 0;
        for (GrantAnswer holder : holders) {
            for (GrantAnswer.Use use : holder.gpus()) {
                if (use.uuid().equals(wanted.uuid())) {
                    if (holder.exclusive() || frozen.exclusive()) {
                        return false;
                    }
                    bookedMiB += Math.max(use.vramMiB(), use.usedMiB());
                }
            }
        }
        long neededMiB = bookedMiB + wanted.vramMiB();
        return node.status().gpus().stream()
                .anyMatch(gpu -> gpu.uuid().equals(wanted.uuid())
                        && gpu.available()
                        && neededMiB + gpu.otherMiB() <= gpu.usableMiB());
    }
}
