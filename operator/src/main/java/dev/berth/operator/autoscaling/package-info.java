/** Asks Cluster Autoscaler or Karpenter for the nodes that waiting pods need, and keeps it from removing nodes in use. */
@NullMarked
package dev.berth.operator.autoscaling;

import org.jspecify.annotations.NullMarked;
