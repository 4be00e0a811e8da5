/** Starts, finds and ends processes, never mistaking a reused PID for one of its own. */
@NullMarked
package dev.berth.sandbox.process;

import org.jspecify.annotations.NullMarked;
