/** The workloads that wait, and their order. */
@NullMarked
package dev.berth.operator.queue;

import org.jspecify.annotations.NullMarked;
