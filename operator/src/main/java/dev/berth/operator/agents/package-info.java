/** Keeps the agents' DaemonSet. */
@NullMarked
package dev.berth.operator.agents;

import org.jspecify.annotations.NullMarked;
