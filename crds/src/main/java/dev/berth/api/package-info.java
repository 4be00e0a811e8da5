/** The berth.dev/v1 resources, and what Berth writes on pods. */
@NullMarked
package dev.berth.api;

import org.jspecify.annotations.NullMarked;
