package dev.berth.sandbox.simulation;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;

/** The API server's answer. The code is 0 if none came. */
record Response(int code, JsonNode body) {
    static final Response NONE = error(0, "Timeout", "no answer");

    static Response of(ApiObject object) {
        return new Response(200, object.json());
    }

    static Response error(int code, String reason, String message) {
        ObjectNode status =
                JsonNodeFactory.instance.objectNode().put("apiVersion", "v1").put("kind", "Status");
        return new Response(code, status.put("code", code).put("reason", reason).put("message", message));
    }

    boolean ok() {
        return code / 100 == 2;
    }
}
