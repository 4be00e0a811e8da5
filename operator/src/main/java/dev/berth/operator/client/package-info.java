/** Requests to the API server, and the work queues that send them. */
@NullMarked
package dev.berth.operator.client;

import org.jspecify.annotations.NullMarked;
