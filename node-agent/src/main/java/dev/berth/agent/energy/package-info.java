/** Counts joules, and books them to cards, pods, namespaces and policies. Pure. */
@NullMarked
package dev.berth.agent.energy;

import org.jspecify.annotations.NullMarked;
