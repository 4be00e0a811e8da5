/** What a GpuWorkload's status says, and what must happen to its pod. Pure. */
@NullMarked
package dev.berth.operator.story;

import org.jspecify.annotations.NullMarked;
