/** The tree of queues, what each queue holds, and the one order by which queues get and lose GPUs. */
@NullMarked
package dev.berth.operator.placement.share;

import org.jspecify.annotations.NullMarked;
