package dev.berth.api;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.JsonDeserializer;
import com.fasterxml.jackson.databind.JsonNode;
import io.fabric8.kubernetes.api.model.IntOrString;
import java.io.IOException;

/** The API server stores 64-bit numbers, such as a size in bytes, where fabric8 would fail to load the whole object. */
final class WideIntOrString extends JsonDeserializer<IntOrString> {
    @Override
    public IntOrString deserialize(JsonParser parser, DeserializationContext context) throws IOException {
        JsonNode value = context.readTree(parser);
        return value.isInt() ? new IntOrString(value.intValue()) : new IntOrString(value.asText());
    }
}
