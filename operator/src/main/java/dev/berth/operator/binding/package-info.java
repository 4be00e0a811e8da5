/** A grant's life, from its proposal to its release. */
@NullMarked
package dev.berth.operator.binding;

import org.jspecify.annotations.NullMarked;
