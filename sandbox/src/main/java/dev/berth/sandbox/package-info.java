/** A local Kubernetes cluster with simulated GPUs. */
@NullMarked
package dev.berth.sandbox;

import org.jspecify.annotations.NullMarked;
