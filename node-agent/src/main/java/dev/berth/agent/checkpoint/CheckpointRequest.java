package dev.berth.agent.checkpoint;

import dev.berth.request.CheckpointSignal;
import java.time.Instant;

/**
 * A standing request that a pod checkpoint.
 *
 * @param id the pod is signalled once for each
 * @param why a sentence for people
 * @param deadline when whoever asked stops waiting
 */
public record CheckpointRequest(String id, CheckpointSignal signal, String why, Instant deadline) {}
