/** Adds up energy and time. */
@NullMarked
package dev.berth.operator.usage;

import org.jspecify.annotations.NullMarked;
