package dev.berth.agent.dra;

import dev.berth.agent.admission.GrantLedger;
import dev.berth.agent.cap.CapFlags;
import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.agent.gpu.UnavailableReason;
import dev.berth.api.GpuNodeSpec;
import io.fabric8.kubernetes.api.model.Condition;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/** What the agent's loop needs from the part that hands GPUs to containers. */
public interface KubeletPlugin {
    /** For a node on which NVIDIA's runtime does that, from what the operator has written on the pod. */
    KubeletPlugin NONE = new KubeletPlugin() {};

    /**
     * What one sync knows.
     *
     * @param claims the claim of each pod that has one, by grant ID
     * @param takesGrants whether a GPU would take grants, were it not for the hand-over
     */
    record Input(
            GrantLedger ledger,
            GpuSnapshot snapshot,
            Map<String, PodClaim> claims,
            GpuNodeSpec spec,
            Predicate<GpuDevice> takesGrants,
            Duration now) {}

    /** Is called just before each reading of the GPUs. */
    default void beforeSnapshot(GrantLedger ledger) {}

    /** Takes in a sync, and returns the ledger with each pod's cap. */
    default GrantLedger update(Input input) {
        return input.ledger();
    }

    /** Returns why no new pod can be given this GPU at present. */
    default Optional<UnavailableReason> obstacle(String uuid) {
        return Optional.empty();
    }

    /** Has the pod's cap hold back new contexts and allocations, or let them through, without waiting for a sync. */
    default void setFrozen(String grantId, String podUid, boolean frozen) {}

    default CapFlags capFlags(String grantId) {
        return CapFlags.NONE;
    }

    default Optional<Condition> condition(List<Condition> previous, Instant now) {
        return Optional.empty();
    }
}
