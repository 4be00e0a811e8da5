package dev.berth.operator.placement;

import java.util.Map;
import java.util.OptionalLong;

/** What a Namespace means to the scheduler: its labels, for affinity terms, and its quota. */
public record NamespaceQuota(Map<String, String> labels, OptionalLong quotaMiB) {
    public static final NamespaceQuota UNLIMITED = new NamespaceQuota(Map.of(), OptionalLong.empty());
}
