package dev.berth.agent.ledger;

import dev.berth.agent.gpu.ComputeMode;
import dev.berth.agent.gpu.Faults;
import dev.berth.agent.gpu.Unavailable;
import dev.berth.agent.process.Occupant;
import java.util.List;
import java.util.Optional;

/**
 * A card as the agent knows it.
 *
 * @param faults from the latest reading alone
 * @param failure why it could not be measured; the memory and the occupants are then the last that were seen
 */
public record Card(
        int index,
        String uuid,
        String model,
        Memory memory,
        List<Occupant> occupants,
        ComputeMode computeMode,
        Faults faults,
        Optional<Unavailable> failure) {
    /** Usable is the total, less what the driver reserves and the policy's headroom. */
    public record Memory(long totalMiB, long usableMiB, long usedMiB) {}

    public boolean measured() {
        return failure.isEmpty();
    }

    public boolean failedWith(Unavailable reason) {
        return failure.equals(Optional.of(reason));
    }

    public Card failed(Unavailable reason, Faults reported) {
        return new Card(index, uuid, model, memory, occupants, computeMode, reported, Optional.of(reason));
    }

    public Card withOccupants(List<Occupant> left) {
        return new Card(index, uuid, model, memory, left, computeMode, faults, failure);
    }

    /** A lost or closed GPU lists nothing, so its occupants are those last seen that still run. */
    public boolean occupantsKnown() {
        return measured() || failedWith(Unavailable.GPU_LOST) || failedWith(Unavailable.CLOSED_FOR_RESET);
    }
}
