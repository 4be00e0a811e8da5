/** Small records of the watched objects, and the code that reads them. */
@NullMarked
package dev.berth.operator.cache;

import org.jspecify.annotations.NullMarked;
