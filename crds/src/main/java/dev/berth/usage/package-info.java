/** The rows of a usage record, and the text in which they are stored. */
@NullMarked
package dev.berth.usage;

import org.jspecify.annotations.NullMarked;
