/** Gives more CPU time to the pods whose GPUs are waiting for them. */
@NullMarked
package dev.berth.agent.cpu;

import org.jspecify.annotations.NullMarked;
