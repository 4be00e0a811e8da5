/** The webhook's certificate: made and renewed by the operator, or read from files. */
@NullMarked
package dev.berth.operator.tls;

import org.jspecify.annotations.NullMarked;
