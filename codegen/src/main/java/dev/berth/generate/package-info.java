/** Writes the CRDs and the reference from the API's classes. Not shipped. */
@NullMarked
package dev.berth.generate;

import org.jspecify.annotations.NullMarked;
