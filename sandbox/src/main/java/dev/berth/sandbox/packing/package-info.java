/** Runs the shipped planner on a cluster trace, with no cluster. */
@NullMarked
package dev.berth.sandbox.packing;

import org.jspecify.annotations.NullMarked;
