/** Watches the memory of the GPUs, and raises alarms for the operator. */
@NullMarked
package dev.berth.agent.watchdog;

import org.jspecify.annotations.NullMarked;
