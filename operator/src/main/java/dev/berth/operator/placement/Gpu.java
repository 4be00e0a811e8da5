package dev.berth.operator.placement;

import java.util.Optional;

/**
 * A GPU.
 *
 * @param otherMiB memory held outside every grant
 * @param others who holds that, in words
 * @param unavailable why it takes no new grants
 */
public record Gpu(
        int index,
        String uuid,
        String model,
        long usableMiB,
        long otherMiB,
        String others,
        Optional<String> unavailable) {}
