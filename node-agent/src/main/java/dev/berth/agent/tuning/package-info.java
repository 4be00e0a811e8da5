/** Reads the sensors and the pods, and makes the hardware follow the plan, off the thread that admits. */
@NullMarked
package dev.berth.agent.tuning;

import org.jspecify.annotations.NullMarked;
