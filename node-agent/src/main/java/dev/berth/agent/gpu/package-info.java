/** Describes GPUs and their driver, in values that know nothing of NVML. */
@NullMarked
package dev.berth.agent.gpu;

import org.jspecify.annotations.NullMarked;
