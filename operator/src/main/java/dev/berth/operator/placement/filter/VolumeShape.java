package dev.berth.operator.placement.filter;

import java.util.Set;

/** What a claim asks for, or what a volume offers. */
public record VolumeShape(long bytes, Set<String> accessModes, String volumeMode, String attributesClass) {
    boolean satisfies(VolumeShape request) {
        return bytes >= request.bytes
                && accessModes.containsAll(request.accessModes)
                && volumeMode.equals(request.volumeMode)
                && attributesClass.equals(request.attributesClass);
    }
}
