package dev.berth.agent.kube;

import dev.berth.agent.admission.DesiredGrants;
import dev.berth.agent.checkpoint.PodState;
import dev.berth.agent.checkpoint.exit.ExitRecorder;
import dev.berth.agent.dra.PodClaim;
import dev.berth.agent.unmanaged.UnpinnedPod;
import dev.berth.api.GpuNodeStatus;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/** The agent's view of the API server, and its one way of writing to it. */
public interface NodeClient {
    /**
     * What the watches have shown.
     *
     * @param node empty while there is no GpuNode
     * @param pods the node's pods, and the latest ones that the API server has removed
     * @param unpinned the node's other pods
     */
    record View(Optional<StoredGpuNode> node, List<PinnedPod> pods, List<UnpinnedPod> unpinned) {
        public DesiredGrants desiredGrants() {
            return new DesiredGrants(
                    node.map(stored -> stored.spec().grants()),
                    pods.stream()
                            .filter(pod -> pod.state().isActive())
                            .map(PinnedPod::grant)
                            .toList());
        }

        public Map<String, PodState> podStateByGrant() {
            Map<String, PodState> states = new HashMap<>();
            pods.forEach(pod -> states.put(pod.grant().id(), pod.state()));
            return states;
        }

        public Map<String, PodClaim> claimByGrant() {
            Map<String, PodClaim> claims = new HashMap<>();
            pods.stream()
                    .filter(pod -> pod.state().isActive())
                    .forEach(pod -> pod.claim()
                            .ifPresent(claim -> claims.put(pod.grant().id(), claim)));
            return claims;
        }

        /** Returns the IDs of the grants whose pods have started, and have not ended. */
        public Set<String> runningGrants() {
            return pods.stream()
                    .filter(PinnedPod::running)
                    .map(pod -> pod.grant().id())
                    .collect(Collectors.toSet());
        }

        public List<ExitRecorder.EndedPod> endedPods() {
            return pods.stream().flatMap(pod -> pod.ended().stream()).toList();
        }

        public Map<String, Integer> priorityByPod() {
            return pods.stream()
                    .filter(pod -> pod.state().phase() != PodState.Phase.REMOVED)
                    .collect(Collectors.toMap(PinnedPod::uid, PinnedPod::priority, Math::max));
        }
    }

    enum Outcome {
        STORED,
        /** The status was not stored, because the GpuNode had changed. The next view is newer. */
        OUTDATED,
        /** The status was not stored. */
        REJECTED,
        /** The write may have been stored, or may yet be. */
        UNKNOWN
    }

    /** Returns nothing until both watches have synced. */
    Optional<View> view();

    /** Stores the status, on condition that the GpuNode is still this version. Returns at once. */
    CompletableFuture<Outcome> write(StoredGpuNode over, GpuNodeStatus status);
}
