/** Holds pods to their grants, through the preloaded library and the driver's own limit, and proves that this works. */
@NullMarked
package dev.berth.agent.cap;

import org.jspecify.annotations.NullMarked;
