/** What the agent tells Prometheus. */
@NullMarked
package dev.berth.agent.metrics;

import org.jspecify.annotations.NullMarked;
