/** Puts the policy's CPU scheduler in force on the host, and falls back where it cannot be. */
@NullMarked
package dev.berth.agent.scheduling;

import org.jspecify.annotations.NullMarked;
