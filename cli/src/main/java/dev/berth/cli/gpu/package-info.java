/** An administrator's orders for single GPUs. */
@NullMarked
package dev.berth.cli.gpu;

import org.jspecify.annotations.NullMarked;
