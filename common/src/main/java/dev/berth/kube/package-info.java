/** The Kubernetes plumbing that the operator and the agent share. */
@NullMarked
package dev.berth.kube;

import org.jspecify.annotations.NullMarked;
