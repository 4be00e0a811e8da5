/** Finds the pods that hold GPUs on a node where a device plugin or a DRA driver hands them out. */
@NullMarked
package dev.berth.agent.unmanaged;

import org.jspecify.annotations.NullMarked;
