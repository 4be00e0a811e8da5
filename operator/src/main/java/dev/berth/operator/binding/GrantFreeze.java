package dev.berth.operator.binding;

import dev.berth.api.FreezeRequest;
import java.util.Optional;

/**
 * What a grant has to do with freezing and with idleness.
 *
 * @param obstacle why its pod, which asks to be frozen, cannot be. It is known without asking the agent
 * @param idle the pod is past its idle time-out, and yields to any waiter
 */
public record GrantFreeze(Optional<FreezeRequest> request, Optional<String> obstacle, boolean idle) {
    static final GrantFreeze NONE = new GrantFreeze(Optional.empty(), Optional.empty(), false);
}
