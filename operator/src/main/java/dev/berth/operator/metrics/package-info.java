/** What the operator tells Prometheus. */
@NullMarked
package dev.berth.operator.metrics;

import org.jspecify.annotations.NullMarked;
