/** The entry point of {@code kubectl berth}. */
@NullMarked
package dev.berth.cli;

import org.jspecify.annotations.NullMarked;
