package dev.berth.operator.scheduler;

import dev.berth.api.GpuShare;
import dev.berth.operator.queue.WaitStatus;
import java.util.List;

/** What has become of a waiting job after a cycle. */
sealed interface Verdict {
    record Place(String node, List<GpuShare> gpus) implements Verdict {}

    record MakeRoom(String node, List<GpuShare> gpus, List<String> victims) implements Verdict {}

    record Parked(WaitStatus why) implements Verdict {}
}
