package dev.berth.operator.grants;

import dev.berth.api.Grant;
import dev.berth.api.GrantAnswer;
import java.util.Optional;

/**
 * A grant that takes up room on a node, known from the spec, from the agent's ledger or from a pod's pin.
 *
 * @param inForce false once it only waits for the pod's processes to go
 */
record Booking(Grant grant, boolean inForce, Optional<GrantAnswer> answer) {}
