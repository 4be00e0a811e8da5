package dev.berth.operator.planning;

import dev.berth.api.GpuShare;
import java.util.List;

/** What the plan does for one waiter. */
public sealed interface Verdict {
    /** Propose this grant now. */
    record Place(String node, List<GpuShare> gpus) implements Verdict {}

    /** Keep this room for it. It is free once the victims, and the pods that are leaving anyway, have gone. */
    record MakeRoom(String node, List<GpuShare> gpus, List<Holder> victims, Wait meanwhile) implements Verdict {}

    record Wait(WaitReason reason, String message) implements Verdict {}
}
