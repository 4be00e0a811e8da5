/** Starts the agent and runs its loop. Start reading at {@link dev.berth.agent.app.NodeSync}. */
@NullMarked
package dev.berth.agent.app;

import org.jspecify.annotations.NullMarked;
