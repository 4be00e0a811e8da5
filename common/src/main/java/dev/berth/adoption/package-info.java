/**
 * Turns a pod's request to the device plugin, HAMi, KAI or Volcano into a request to Berth, and checks the pod. It
 * does no I/O, so the webhook and {@code kubectl berth} reach the same decision. Start at
 * {@link dev.berth.adoption.Adoption}.
 */
@NullMarked
package dev.berth.adoption;

import org.jspecify.annotations.NullMarked;
