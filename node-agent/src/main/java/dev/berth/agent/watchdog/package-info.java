/** Notices when a GPU is about to run out of memory, or a pod exceeds its grant. */
@NullMarked
package dev.berth.agent.watchdog;

import org.jspecify.annotations.NullMarked;
