package dev.berth.operator.grants;

import dev.berth.operator.planning.Verdict;
import java.util.List;
import java.util.Map;

/**
 * What to write now, and why each gated pod waits.
 *
 * @param waits by pod UID
 * @param sequel admits what arrives before the next round
 */
public record Round(List<Action> actions, Map<String, Verdict.Wait> waits, Sequel sequel) {}
