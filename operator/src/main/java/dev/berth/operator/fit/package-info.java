/** What kube-scheduler will check, so that Berth pins and preempts only where the pod can run. Pure. */
@NullMarked
package dev.berth.operator.fit;

import org.jspecify.annotations.NullMarked;
