/** Runs the phase detector and the energy meter on a log of nvidia-smi. */
@NullMarked
package dev.berth.agent.replay;

import org.jspecify.annotations.NullMarked;
