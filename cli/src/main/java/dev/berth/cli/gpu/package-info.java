/** An administrator's orders for single cards. */
@NullMarked
package dev.berth.cli.gpu;

import org.jspecify.annotations.NullMarked;
