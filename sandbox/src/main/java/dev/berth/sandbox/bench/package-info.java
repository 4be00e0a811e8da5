/** Benchmarks that drive the shipped code. */
@NullMarked
package dev.berth.sandbox.bench;

import org.jspecify.annotations.NullMarked;
