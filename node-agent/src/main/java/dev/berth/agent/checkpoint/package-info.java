/** Signals pods that are asked to checkpoint, and follows what their processes do next. */
@NullMarked
package dev.berth.agent.checkpoint;

import org.jspecify.annotations.NullMarked;
