/** A node's simulated GPUs, and the files that its kernel would show. */
@NullMarked
package dev.berth.sandbox.hardware;

import org.jspecify.annotations.NullMarked;
