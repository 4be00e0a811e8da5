package dev.berth.operator.workload;

import dev.berth.api.DisruptionCause;
import java.time.Instant;

/** What a pod's end means for its work. */
public sealed interface ExitVerdict {
    /** The pod has not ended, and is not being deleted. */
    record Live() implements ExitVerdict {}

    /** The pod has ended or gone, and its agent has yet to say why. The wait for that ends at this time. */
    record Undecided(Instant until) implements ExitVerdict {}

    /** The pod ended by itself, so its work must not run again. */
    record Finished(boolean succeeded) implements ExitVerdict {}

    /** The work is unfinished. */
    record Interrupted(DisruptionCause cause, String detail) implements ExitVerdict {}

    /** The pod has gone, and nobody saw how it ended. Its work runs again. */
    record Unseen() implements ExitVerdict {}
}
