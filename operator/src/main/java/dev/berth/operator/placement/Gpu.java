package dev.berth.operator.placement;

import dev.berth.api.GpuLink;
import java.util.List;
import java.util.Optional;

/**
 * A GPU.
 *
 * @param otherMiB memory that unmanaged processes hold
 * @param others who holds that, in words
 * @param exclusiveProcess its compute mode allows only one CUDA context, so it is given whole to one pod
 * @param unavailable why it takes no new grants
 * @param links its link to each GPU of the node, by index. It is empty where all pairs are alike
 */
public record Gpu(
        int index,
        String uuid,
        String model,
        long usableMiB,
        long otherMiB,
        String others,
        boolean exclusiveProcess,
        Optional<String> unavailable,
        List<GpuLink> links) {

    GpuLink linkTo(Gpu peer) {
        return peer.index >= 0 && peer.index < links.size() ? links.get(peer.index) : GpuLink.SYS;
    }
}
