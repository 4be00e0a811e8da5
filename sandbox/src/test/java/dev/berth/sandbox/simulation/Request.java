package dev.berth.sandbox.simulation;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** An HTTP request to the simulated API server. The name is empty for a collection. */
record Request(
        String method, Kind kind, String namespace, String name, String subresource, boolean dryRun, JsonNode body) {
    private static final Pattern PATH = Pattern.compile(
            "/(?:api|apis/[^/]+)/v1(?:/namespaces/([^/?]+)(?=/))?/([^/?]+)/?([^/?]*)/?([^/?]*)(\\?.*)?");

    static Request parse(String method, String path, JsonNode body) {
        Matcher parts = PATH.matcher(path);
        if (!parts.matches()) {
            throw new IllegalArgumentException("The simulation does not serve " + path);
        }
        return new Request(
                method,
                Kind.ofPlural(parts.group(2)),
                requireNonNullElse(parts.group(1), ""),
                parts.group(3),
                parts.group(4),
                path.contains("dryRun=All") || body.toString().contains("\"dryRun\""),
                body);
    }

    String key() {
        return ApiObject.key(namespace, name);
    }

    @Override
    public String toString() {
        return (method + " " + kind + " " + key() + " " + subresource).strip() + (dryRun ? " (dry run)" : "");
    }
}
