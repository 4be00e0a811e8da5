package dev.berth.operator.state;

import dev.berth.api.Displacement;
import dev.berth.api.Names;
import dev.berth.api.Pin;
import dev.berth.operator.fit.Constraints;
import dev.berth.operator.planning.Rank;
import dev.berth.request.GpuRequest;
import dev.berth.request.RequestKey;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What only a pod of Berth's has.
 *
 * @param typed the request as its annotations spell it
 * @param epoch see {@link PodMark#GRANT_EPOCH}
 * @param affinityTerms its required node affinity terms as JSON, which the pin must repeat
 */
public record BerthPod(
        GpuRequest request,
        Map<RequestKey, String> typed,
        Rank rank,
        Instant createdAt,
        Optional<Owner> owner,
        boolean mayPreempt,
        Constraints constraints,
        String affinityTerms,
        List<String> gates,
        List<String> finalizers,
        Duration terminationGrace,
        long epoch,
        Optional<Pin> pin,
        Optional<Displacement> displacement,
        Optional<String> specHash,
        Health health) {

    /** The pod's controller. */
    public record Owner(String kind, String name, String uid) {
        public static final String WORKLOAD = "GpuWorkload";

        public boolean isWorkload() {
            return kind.equals(WORKLOAD);
        }
    }

    /**
     * What the scheduler and the kubelet say of it.
     *
     * @param unschedulable the scheduler's reason for not binding it
     * @param disrupted the cluster stopped it, as for a node's shutdown or lack of memory
     * @param trouble why a container waits or has failed
     */
    public record Health(boolean ready, Optional<String> unschedulable, boolean disrupted, Optional<String> trouble) {}

    /** Whether its controller is known to create it again. Others, such as a workflow's, may count it as failed. */
    public boolean recreated() {
        return owner.filter(controller -> Names.RECREATING_KINDS.contains(controller.kind()))
                .isPresent();
    }

    public boolean preemptible() {
        return request.preemptible().orElseGet(this::recreated);
    }
}
