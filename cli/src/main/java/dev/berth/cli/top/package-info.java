/** Each GPU with its memory and its pods. */
@NullMarked
package dev.berth.cli.top;

import org.jspecify.annotations.NullMarked;
