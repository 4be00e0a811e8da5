/** Plays a trace of several tenants' jobs through the operator's scheduler, with one queue for each tenant. */
@NullMarked
package dev.berth.sandbox.fairshare;

import org.jspecify.annotations.NullMarked;
