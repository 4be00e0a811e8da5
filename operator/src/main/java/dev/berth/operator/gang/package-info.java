/** Gangs: pods that start together or not at all. */
@NullMarked
package dev.berth.operator.gang;

import org.jspecify.annotations.NullMarked;
