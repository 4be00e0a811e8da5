/** Calls NVML, NVIDIA's management library. No other package uses its C names. */
@NullMarked
package dev.berth.agent.gpu.nvml;

import org.jspecify.annotations.NullMarked;
