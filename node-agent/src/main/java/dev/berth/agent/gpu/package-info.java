/** What a GPU driver tells, in values that know nothing of NVML. */
@NullMarked
package dev.berth.agent.gpu;

import org.jspecify.annotations.NullMarked;
