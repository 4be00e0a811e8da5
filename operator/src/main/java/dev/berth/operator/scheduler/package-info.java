/** The scheduling cycle: who starts, who preempts, and who waits. */
@NullMarked
package dev.berth.operator.scheduler;

import org.jspecify.annotations.NullMarked;
