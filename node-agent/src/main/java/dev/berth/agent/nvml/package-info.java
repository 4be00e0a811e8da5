/** The binding to NVIDIA's management library. Its C names stay here. */
@NullMarked
package dev.berth.agent.nvml;

import org.jspecify.annotations.NullMarked;
