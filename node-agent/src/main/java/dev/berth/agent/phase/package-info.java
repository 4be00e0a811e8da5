/** Tells from sensors and counters what each pod and each card is doing. Pure. */
@NullMarked
package dev.berth.agent.phase;

import org.jspecify.annotations.NullMarked;
