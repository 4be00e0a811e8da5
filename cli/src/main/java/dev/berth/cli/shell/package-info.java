/** What every subcommand shares: the usual flags, the screen and waiting. */
@NullMarked
package dev.berth.cli.shell;

import org.jspecify.annotations.NullMarked;
