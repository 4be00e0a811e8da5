/** Answers kubectl's requests for completions. */
@NullMarked
package dev.berth.cli.complete;

import org.jspecify.annotations.NullMarked;
