/** Hands GPUs to containers as the kubelet's DRA plugin, through CDI. */
@NullMarked
package dev.berth.agent.dra;

import org.jspecify.annotations.NullMarked;
