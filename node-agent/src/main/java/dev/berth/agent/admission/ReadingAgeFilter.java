package dev.berth.agent.admission;

import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.api.Grant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Holds a proposed grant back until each of its GPUs has a reading that was started after the grant arrived. An older
 * reading could miss an unmanaged process.
 */
public final class ReadingAgeFilter {
    private Map<String, Integer> grantAges = Map.of();

    /** Takes the unanswered grants once for each snapshot, and returns those that the snapshot may decide. */
    public List<Grant> update(List<Grant> unanswered, GpuSnapshot snapshot) {
        Map<String, Integer> ages = new HashMap<>();
        unanswered.forEach(grant -> ages.put(grant.id(), grantAges.getOrDefault(grant.id(), -1) + 1));
        grantAges = ages;
        return unanswered.stream()
                .filter(grant -> grant.gpus().stream()
                        .allMatch(share -> snapshot.ageOf(share.uuid()) <= ages.getOrDefault(grant.id(), 0)))
                .toList();
    }
}
