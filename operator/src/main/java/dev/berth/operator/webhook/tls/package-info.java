/** The webhook's certificate. */
@NullMarked
package dev.berth.operator.webhook.tls;

import org.jspecify.annotations.NullMarked;
