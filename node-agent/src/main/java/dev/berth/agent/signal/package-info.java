/** The binding that sends a signal to one process. */
@NullMarked
package dev.berth.agent.signal;

import org.jspecify.annotations.NullMarked;
