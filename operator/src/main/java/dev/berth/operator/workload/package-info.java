/** Reconciles GpuWorkloads, and creates the mirrors. */
@NullMarked
package dev.berth.operator.workload;

import org.jspecify.annotations.NullMarked;
