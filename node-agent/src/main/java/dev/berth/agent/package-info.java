/** The node agent: its commands, its wiring and its loop. */
@NullMarked
package dev.berth.agent;

import org.jspecify.annotations.NullMarked;
