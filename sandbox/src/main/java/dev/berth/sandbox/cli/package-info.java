/** The subcommands of berth-sandbox. */
@NullMarked
package dev.berth.sandbox.cli;

import org.jspecify.annotations.NullMarked;
