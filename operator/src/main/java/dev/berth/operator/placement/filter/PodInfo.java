package dev.berth.operator.placement.filter;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What a pod takes up, and how it bears on other pods. This is all that is kept of a pod that is not Berth's.
 *
 * @param influences the terms by which it draws later pods to its domain, or discourages them
 */
public record PodInfo(
        String namespace,
        Map<String, String> labels,
        Resources requests,
        List<HostPort> ports,
        List<PodTerm> antiAffinity,
        List<WeightedTerm<PodTerm>> influences,
        List<String> claims,
        Importance importance) {
    /** A pod that asks only for resources. */
    public static PodInfo of(String namespace, Resources requests) {
        return new PodInfo(
                namespace, Map.of(), requests, List.of(), List.of(), List.of(), List.of(), Importance.DEFAULT);
    }

    /**
     * What kube-scheduler chooses its victims by.
     *
     * @param priority the value of the pod's PriorityClass
     */
    public record Importance(int priority, long startEpochSecond) {
        public static final long NOT_STARTED = Long.MAX_VALUE;
        static final Importance DEFAULT = new Importance(0, NOT_STARTED);

        public Optional<Instant> startedAt() {
            return startEpochSecond == NOT_STARTED
                    ? Optional.empty()
                    : Optional.of(Instant.ofEpochSecond(startEpochSecond));
        }
    }

    public record HostPort(String ip, String protocol, int port) {
        public static final String ANY_IP = "0.0.0.0";

        boolean clashes(HostPort other) {
            return port == other.port
                    && protocol.equals(other.protocol)
                    && (ip.equals(other.ip) || ip.equals(ANY_IP) || other.ip.equals(ANY_IP));
        }
    }
}
