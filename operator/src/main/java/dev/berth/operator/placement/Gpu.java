package dev.berth.operator.placement;

import java.util.Optional;

/**
 * A GPU.
 *
 * @param otherMiB memory that unmanaged processes hold
 * @param others who holds that, in words
 * @param exclusiveProcess its compute mode allows only one CUDA context, so it is given whole to one pod
 * @param unavailable why it takes no new grants
 */
public record Gpu(
        int index,
        String uuid,
        String model,
        long usableMiB,
        long otherMiB,
        String others,
        boolean exclusiveProcess,
        Optional<String> unavailable) {}
