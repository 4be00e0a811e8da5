/** Checkpoint requests and evictions. */
@NullMarked
package dev.berth.operator.eviction;

import org.jspecify.annotations.NullMarked;
