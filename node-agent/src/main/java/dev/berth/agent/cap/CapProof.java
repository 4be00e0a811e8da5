package dev.berth.agent.cap;

import java.util.Map;
import java.util.Optional;

/**
 * What came of trying the cap on a driver.
 *
 * @param contextMiB what a bare CUDA context takes
 * @param checks whether each way of allocating was held to the budget
 * @param problem why the cap must not be used; empty if it works
 */
public record CapProof(long contextMiB, Map<String, Boolean> checks, Optional<String> problem) {
    public static CapProof failed(String problem) {
        return new CapProof(0, Map.of(), Optional.of(problem));
    }
}
