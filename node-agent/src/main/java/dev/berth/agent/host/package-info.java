/** Reads and changes the node itself: its processes, cgroups, pods' files and the journal. */
@NullMarked
package dev.berth.agent.host;

import org.jspecify.annotations.NullMarked;
