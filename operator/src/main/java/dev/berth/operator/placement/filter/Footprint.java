package dev.berth.operator.placement.filter;

import java.util.List;
import java.util.Map;

/** What a pod takes up, and whom it keeps away. This is all that is kept of a pod that is not Berth's. */
public record Footprint(
        String namespace,
        Map<String, String> labels,
        Resources requests,
        List<HostPort> ports,
        List<PodTerm> antiAffinity,
        List<String> claims) {
    public record HostPort(String ip, String protocol, int port) {
        public static final String ANY_IP = "0.0.0.0";

        boolean clashes(HostPort other) {
            return port == other.port
                    && protocol.equals(other.protocol)
                    && (ip.equals(other.ip) || ip.equals(ANY_IP) || other.ip.equals(ANY_IP));
        }
    }
}
