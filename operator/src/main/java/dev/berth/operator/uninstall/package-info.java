/** Clears away what the operator made at run time, once the operator has gone. */
@NullMarked
package dev.berth.operator.uninstall;

import org.jspecify.annotations.NullMarked;
