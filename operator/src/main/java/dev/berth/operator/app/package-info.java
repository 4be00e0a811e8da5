/** Starts the operator, and connects its parts. */
@NullMarked
package dev.berth.operator.app;

import org.jspecify.annotations.NullMarked;
