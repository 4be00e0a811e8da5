/** Who waits, in what order, and why. */
@NullMarked
package dev.berth.cli.queue;

import org.jspecify.annotations.NullMarked;
