/** Says what the GpuNode's status should hold, and how soon. */
@NullMarked
package dev.berth.agent.status;

import org.jspecify.annotations.NullMarked;
