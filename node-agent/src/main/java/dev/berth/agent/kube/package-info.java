/** Watches the GpuNode and the node's pods, and writes the status, the Lease and events. */
@NullMarked
package dev.berth.agent.kube;

import org.jspecify.annotations.NullMarked;
