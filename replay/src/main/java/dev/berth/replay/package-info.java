/** The command {@code berth-agent replay}, which runs the phase detector on a log of nvidia-smi. */
@NullMarked
package dev.berth.replay;

import org.jspecify.annotations.NullMarked;
