package dev.berth.agent.gpu;

import java.util.Optional;
import java.util.Set;

/**
 * What a card that answers says is wrong with it.
 *
 * @param lastFatalXid since the driver was opened
 * @param eccErrors uncorrectable ones, since the driver was loaded or the card reset
 */
public record Faults(Optional<Xid> lastFatalXid, long eccErrors, boolean mig) {
    public static final Faults NONE = new Faults(Optional.empty(), 0, false);

    /** {@code serial} tells an event from the next of the same code. */
    public record Xid(long code, long serial) {
        private static final Set<Long> APPLICATIONS_FAULT = Set.of(13L, 31L, 43L, 45L, 68L, 109L);

        public static boolean isFatal(long code) {
            return !APPLICATIONS_FAULT.contains(code);
        }
    }
}
