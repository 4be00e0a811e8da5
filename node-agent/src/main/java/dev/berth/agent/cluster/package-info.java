/** Talks to the API server: two watches, the status and the Lease. */
@NullMarked
package dev.berth.agent.cluster;

import org.jspecify.annotations.NullMarked;
