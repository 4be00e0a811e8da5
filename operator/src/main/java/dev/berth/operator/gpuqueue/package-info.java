/** Keeps the scheduler's tree of queues in step with the GpuQueues, and writes their statuses. */
@NullMarked
package dev.berth.operator.gpuqueue;

import org.jspecify.annotations.NullMarked;
