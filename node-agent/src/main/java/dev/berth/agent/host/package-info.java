/** Reads the node: its cards, its processes and its pods' shared folders. */
@NullMarked
package dev.berth.agent.host;

import org.jspecify.annotations.NullMarked;
