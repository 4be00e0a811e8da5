package dev.berth.agent.dra;

import dev.berth.adoption.ContainerGpus;
import dev.berth.api.Names;
import dev.berth.api.PodAnnotation;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * A pod's ResourceClaim.
 *
 * @param gpusByRequest the UUIDs of the GPUs that the containers which name each request get
 * @param enforce the pod has not opted out of the cap
 */
public record PodClaim(String name, Map<String, List<String>> gpusByRequest, boolean enforce) {
    /** Reads the claim from the annotations of an ungated pod. */
    public static Optional<PodClaim> read(Map<String, String> annotations, List<String> gpus, boolean enforce) {
        Map<String, List<String>> parts = new TreeMap<>();
        for (int part = 0; annotations.containsKey(keyOf(part)); part++) {
            parts.put(
                    Names.claimRequestOf(part),
                    List.of(annotations.getOrDefault(keyOf(part), "").split(",")));
        }
        return PodAnnotation.CLAIM
                .in(annotations)
                .map(name -> new PodClaim(name, parts.isEmpty() ? Map.of(Names.CLAIM_REQUEST, gpus) : parts, enforce));
    }

    private static String keyOf(int part) {
        return ContainerGpus.keyOf(PodAnnotation.VISIBLE_DEVICES, part);
    }
}
