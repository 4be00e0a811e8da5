package dev.berth.operator.planning;

import java.util.Map;
import java.util.OptionalLong;

/** A Namespace. */
public record Tenant(Map<String, String> labels, OptionalLong quotaMiB) {
    public static final Tenant UNLIMITED = new Tenant(Map.of(), OptionalLong.empty());
}
