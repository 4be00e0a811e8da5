/** A node's simulated cards, and the files that its kernel would show. */
@NullMarked
package dev.berth.sandbox.hardware;

import org.jspecify.annotations.NullMarked;
