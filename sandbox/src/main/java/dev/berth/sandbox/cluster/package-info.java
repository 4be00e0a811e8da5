/** Brings the control plane and Berth up, and takes them down. */
@NullMarked
package dev.berth.sandbox.cluster;

import org.jspecify.annotations.NullMarked;
