package dev.berth.agent.ledger;

import dev.berth.agent.gpu.Faults;
import dev.berth.agent.gpu.Unavailable;
import dev.berth.agent.process.Occupant;
import java.util.List;
import java.util.Optional;

/**
 * A card as the agent knows it.
 *
 * @param failure why it could not be measured; the memory and the occupants are then the last that were seen
 */
public record Card(
        int index,
        String uuid,
        String model,
        Memory memory,
        List<Occupant> occupants,
        Faults faults,
        Optional<Unavailable> failure) {
    /** Usable is the total, less what the driver reserves and the policy's headroom. */
    public record Memory(long totalMiB, long usableMiB, long usedMiB) {}

    public boolean measured() {
        return failure.isEmpty();
    }

    public Card failed(Unavailable reason) {
        return new Card(index, uuid, model, memory, occupants, faults, Optional.of(reason));
    }

    public Card withOccupants(List<Occupant> left) {
        return new Card(index, uuid, model, memory, left, faults, failure);
    }

    /** A lost card lists nothing, so its occupants are those last seen that still run. */
    public boolean occupantsKnown() {
        return measured() || failure.get() == Unavailable.GPU_LOST;
    }
}
