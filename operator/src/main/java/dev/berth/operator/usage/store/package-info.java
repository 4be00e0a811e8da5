/** Stores usage in the API server. */
@NullMarked
package dev.berth.operator.usage.store;

import org.jspecify.annotations.NullMarked;
