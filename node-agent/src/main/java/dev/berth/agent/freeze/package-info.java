/** Decides when a pod's GPU memory is moved into host memory and back, and finds the pods that do no GPU work. */
@NullMarked
package dev.berth.agent.freeze;

import org.jspecify.annotations.NullMarked;
