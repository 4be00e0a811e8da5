/** Builds the GpuNode's status, and decides when a change is worth a write. */
@NullMarked
package dev.berth.agent.kube.status;

import org.jspecify.annotations.NullMarked;
