/** Measures what an agent costs its node and the API server. */
@NullMarked
package dev.berth.sandbox.footprint;

import org.jspecify.annotations.NullMarked;
