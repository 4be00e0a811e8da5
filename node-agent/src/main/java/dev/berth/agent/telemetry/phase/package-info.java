/** Detects from the samples which ML phase each pod is in. */
@NullMarked
package dev.berth.agent.telemetry.phase;

import org.jspecify.annotations.NullMarked;
