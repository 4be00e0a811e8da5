package dev.berth.cli.dashboard;

import dev.berth.cli.text.Json;

/** A whole answer to a request. */
record Response(int status, String contentType, String body) {
    private static final String JSON = "application/json";

    static Response json(Object value) {
        return new Response(200, JSON, Json.tree(value).toString());
    }

    static Response csv(String text) {
        return new Response(200, "text/csv; charset=utf-8", text);
    }

    static Response error(int status, String message) {
        return new Response(status, JSON, Json.object().put("message", message).toString());
    }
}
