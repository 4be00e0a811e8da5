/** How a container is given its GPU. Pure. */
@NullMarked
package dev.berth.operator.injection;

import org.jspecify.annotations.NullMarked;
