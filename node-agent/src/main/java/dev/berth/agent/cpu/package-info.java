/** The host's CPUs: pods' cgroups, and the frequency of their cores. */
@NullMarked
package dev.berth.agent.cpu;

import org.jspecify.annotations.NullMarked;
