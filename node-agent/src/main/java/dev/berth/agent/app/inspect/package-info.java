/** The command {@code berth-agent inspect}, which prints the GPUs without a cluster. */
@NullMarked
package dev.berth.agent.app.inspect;

import org.jspecify.annotations.NullMarked;
