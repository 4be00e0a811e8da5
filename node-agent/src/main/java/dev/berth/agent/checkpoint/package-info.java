/** Decides whom to signal for a checkpoint, and when it is done. */
@NullMarked
package dev.berth.agent.checkpoint;

import org.jspecify.annotations.NullMarked;
