/** Stands in for the kubelet, the container runtime and a volume provisioner. */
@NullMarked
package dev.berth.sandbox.kubelet;

import org.jspecify.annotations.NullMarked;
