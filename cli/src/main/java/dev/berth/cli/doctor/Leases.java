package dev.berth.cli.doctor;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.cli.text.Figures;
import java.time.Instant;
import java.util.Optional;

final class Leases {
    private Leases() {}

    /** Empty while the Lease is held. It trusts this machine's clock. */
    static Optional<String> lapse(JsonNode lease, Instant now) {
        JsonNode spec = lease.path("spec");
        if (spec.path("holderIdentity").asText().isEmpty()
                || !spec.path("renewTime").isTextual()) {
            return Optional.of("has no holder");
        }
        Instant renewed = Instant.parse(spec.path("renewTime").asText());
        return renewed.plusSeconds(spec.path("leaseDurationSeconds").asLong()).isBefore(now)
                ? Optional.of("was last renewed " + Figures.elapsed(renewed, now) + " ago")
                : Optional.empty();
    }
}
