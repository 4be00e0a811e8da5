package dev.berth.agent.app.inspect;

import static java.util.Objects.requireNonNullElse;

import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Compares the GPUs that a container sees with those that it was granted. */
final class ExpectedGpus {
    private ExpectedGpus() {}

    static Optional<String> mismatch(List<String> expected, List<InspectedGpu> gpus) {
        List<String> seen = gpus.stream()
                .map(gpu -> requireNonNullElse(gpu.uuid(), "a GPU with no UUID"))
                .toList();
        return Set.copyOf(seen).equals(Set.copyOf(expected))
                ? Optional.empty()
                : Optional.of("expected " + String.join(", ", expected) + ", but sees "
                        + (seen.isEmpty() ? "no GPU" : String.join(", ", seen)));
    }
}
