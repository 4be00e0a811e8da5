/** Decides from XIDs and the driver's verdict which GPUs are out of service. */
@NullMarked
package dev.berth.agent.gpu.health;

import org.jspecify.annotations.NullMarked;
