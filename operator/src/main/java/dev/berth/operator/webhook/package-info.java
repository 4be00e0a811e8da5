/** The admission webhook: it checks requests, gates pods and prepares them for their GPU. */
@NullMarked
package dev.berth.operator.webhook;

import org.jspecify.annotations.NullMarked;
