package dev.berth.operator.binding;

import dev.berth.api.Grant;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;

/**
 * Remembers the attempts to ungate pods. A grant's time-out runs from its first attempt, and until then from the last
 * success in its namespace, so that a long line of patches that is still moving times nothing out.
 */
final class UngateAttempts {
    record Progress(Instant since, Optional<String> error) {}

    private final Map<String, Progress> byGrant = new HashMap<>();
    private final SequencedMap<String, Instant> lastSuccess = new LinkedHashMap<>();

    Progress of(Grant grant) {
        Progress progress = byGrant.get(grant.id());
        return progress != null
                ? progress
                : new Progress(lastSuccess.getOrDefault(grant.pod().namespace(), Instant.EPOCH), Optional.empty());
    }

    void started(Grant grant, Instant now) {
        byGrant.putIfAbsent(grant.id(), new Progress(now, Optional.empty()));
    }

    void failed(Grant grant, String error) {
        byGrant.computeIfPresent(grant.id(), (_, progress) -> new Progress(progress.since, Optional.of(error)));
    }

    void succeeded(Grant grant, Instant now) {
        lastSuccess.putLast(grant.pod().namespace(), now);
        while (lastSuccess
                .firstEntry()
                .getValue()
                .plus(GrantStateMachine.STEP_TIMEOUT)
                .isBefore(now)) {
            lastSuccess.pollFirstEntry();
        }
    }

    void forget(Grant grant) {
        byGrant.remove(grant.id());
    }
}
