/** Decides which grants are booked, refused and released. */
@NullMarked
package dev.berth.agent.ledger;

import org.jspecify.annotations.NullMarked;
