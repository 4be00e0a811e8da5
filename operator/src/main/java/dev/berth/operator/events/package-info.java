/** The events that the operator leaves. */
@NullMarked
package dev.berth.operator.events;

import org.jspecify.annotations.NullMarked;
