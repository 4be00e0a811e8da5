/** What the operator keeps of the cluster's objects: immutable values, read once from each change. */
@NullMarked
package dev.berth.operator.state;

import org.jspecify.annotations.NullMarked;
