/** Follows each workload through its pods, and writes GpuWorkloads. */
@NullMarked
package dev.berth.operator.workload;

import org.jspecify.annotations.NullMarked;
