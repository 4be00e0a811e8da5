/** Accepts or refuses each grant, and keeps the ledger of the GPUs' memory. */
@NullMarked
package dev.berth.agent.admission;

import org.jspecify.annotations.NullMarked;
