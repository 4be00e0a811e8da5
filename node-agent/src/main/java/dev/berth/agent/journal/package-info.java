/** Keeps on the host what each setting was before the agent changed it. */
@NullMarked
package dev.berth.agent.journal;

import org.jspecify.annotations.NullMarked;
