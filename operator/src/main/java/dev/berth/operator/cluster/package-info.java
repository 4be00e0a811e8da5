/** Watches the API server, reads its objects into values, and writes to it. */
@NullMarked
package dev.berth.operator.cluster;

import org.jspecify.annotations.NullMarked;
