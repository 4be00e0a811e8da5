/** Sends checkpoint signals, and finds out what became of them. */
@NullMarked
package dev.berth.agent.checkpoint;

import org.jspecify.annotations.NullMarked;
