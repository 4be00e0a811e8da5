/** Decides which pods get more of the CPUs, and how much. Pure. */
@NullMarked
package dev.berth.agent.boost;

import org.jspecify.annotations.NullMarked;
