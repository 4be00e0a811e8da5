/** Runs the rounds, and carries out their writes. */
@NullMarked
package dev.berth.operator.loop;

import org.jspecify.annotations.NullMarked;
