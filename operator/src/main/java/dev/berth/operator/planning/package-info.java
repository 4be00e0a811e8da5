/** Who runs where, and who steps aside: a pure function from a snapshot to a plan. */
@NullMarked
package dev.berth.operator.planning;

import org.jspecify.annotations.NullMarked;
