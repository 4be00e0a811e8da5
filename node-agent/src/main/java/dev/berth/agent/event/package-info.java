/** Names the Kubernetes events that the agent publishes. */
@NullMarked
package dev.berth.agent.event;

import org.jspecify.annotations.NullMarked;
