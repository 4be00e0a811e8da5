/** The scheduler's view of the cluster, and the choice of a node and its GPUs. */
@NullMarked
package dev.berth.operator.placement;

import org.jspecify.annotations.NullMarked;
