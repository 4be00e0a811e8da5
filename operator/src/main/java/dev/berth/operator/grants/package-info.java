/** One round of decisions: from the cluster's state to the writes that move grants and victims on. Pure. */
@NullMarked
package dev.berth.operator.grants;

import org.jspecify.annotations.NullMarked;
