/** The binding to libbpf, and the agent's side of the scheduler's maps. */
@NullMarked
package dev.berth.agent.bpf;

import org.jspecify.annotations.NullMarked;
