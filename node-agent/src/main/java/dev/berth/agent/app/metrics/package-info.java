/** Serves the agent's Prometheus metrics. */
@NullMarked
package dev.berth.agent.app.metrics;

import org.jspecify.annotations.NullMarked;
