/** Freezes and thaws the processes of this node, through the program {@code berth-freeze}. */
@NullMarked
package dev.berth.agent.freeze.local;

import org.jspecify.annotations.NullMarked;
