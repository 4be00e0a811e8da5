/** What a pod asks of a GPU, and the one parser of how people spell it. Pure. */
@NullMarked
package dev.berth.request;

import org.jspecify.annotations.NullMarked;
