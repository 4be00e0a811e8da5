package dev.berth.operator.grants;

import dev.berth.operator.state.PodRecord;
import java.util.List;
import java.util.Set;

/**
 * What has changed since the last decision.
 *
 * @param arrivals gated pods that are new
 * @param bereft the controllers of Berth's pods that have ended, gone or been asked to
 * @param reports the names of the GpuNodes that have changed
 * @param upset something has changed that could make room in the last plan unfit for a pod
 */
public record News(List<PodRecord> arrivals, Set<String> bereft, Set<String> reports, boolean upset) {}
