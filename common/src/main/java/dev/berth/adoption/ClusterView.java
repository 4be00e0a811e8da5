package dev.berth.adoption;

import dev.berth.api.GpuStatus;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** What adoption needs to know of the cluster, and of the pod's namespace. */
public interface ClusterView {
    /** The namespace's LimitRanges, as {@link GpuLimitRange#of} reads them. */
    List<GpuLimitRange> limitRanges();

    /** The names of the namespace's ResourceQuotas that have any {@link GpuQuotaKeys}. */
    List<String> gpuQuotas();

    /** Whether any node has an allocatable amount of the extended resource. */
    boolean offers(String resource);

    /** The GPUs of the nodes whose labels pass the test. */
    Stream<GpuStatus> gpusOn(Predicate<Map<String, String>> nodeLabels);
}
