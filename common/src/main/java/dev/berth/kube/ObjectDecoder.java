package dev.berth.kube;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.util.TokenBuffer;
import dev.berth.request.Text;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.informers.cache.Cache;
import java.io.IOException;
import java.io.InputStream;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reads the lists and watch events of one kind. An object that does not fit the kind's class spoils no other. */
public final class ObjectDecoder<T extends HasMetadata> {
    private static final Logger LOG = LoggerFactory.getLogger(ObjectDecoder.class);

    private static final String MANAGED_FIELDS = "metadata.managedFields";

    /** A version of an object. The object is empty if it could not be read. */
    record Item<T>(String key, String version, Optional<T> object) {}

    record Event<T>(String type, Item<T> item) {}

    /** The end of a page of a list. {@code next} is the token for the next page, and is empty after the last. */
    record Page(String version, String next) {}

    @JsonIgnoreProperties(ignoreUnknown = true)
    private record Header(@Nullable ObjectMeta metadata) {}

    /** Opens a parser that is at the start of one object. It can be called again. */
    private interface Source {
        JsonParser open() throws IOException;
    }

    private final ObjectMapper mapper;
    private final Class<T> type;

    private final Set<String> skipped;
    private final Optional<Function<ObjectMeta, Optional<T>>> known;

    ObjectDecoder(ObjectMapper mapper, Class<T> type) {
        this(mapper, type, Set.of(), Optional.empty());
    }

    private ObjectDecoder(
            ObjectMapper mapper,
            Class<T> type,
            Set<String> skipped,
            Optional<Function<ObjectMeta, Optional<T>>> known) {
        this.known = known;
        this.skipped = skipped;
        this.mapper = mapper;
        this.type = type;
    }

    /** Returns a decoder that skips these fields of the first two levels, such as {@code spec} or {@code status.pods}. */
    public ObjectDecoder<T> without(String... fields) {
        return new ObjectDecoder<>(mapper, type, Set.of(fields), known);
    }

    /**
     * Returns a decoder that asks for each event's object by its metadata first, and reads the rest only if it is not known.
     * A program that writes a large object thereby need not read its own writes back.
     */
    public ObjectDecoder<T> reusing(Function<ObjectMeta, Optional<T>> lookUp) {
        return new ObjectDecoder<>(mapper, type, skipped, Optional.of(lookUp));
    }

    String kind() {
        return type.getSimpleName();
    }

    /** Passes each item on as it arrives. A list that breaks off fails, so it is never taken for a shorter one. */
    Page list(InputStream body, Consumer<Item<T>> items) throws IOException {
        JsonNode metadata = mapper.missingNode();
        try (JsonParser parser = mapper.createParser(body)) {
            parser.nextToken();
            while (parser.nextToken() == JsonToken.FIELD_NAME) {
                String field = parser.currentName();
                if (parser.nextToken() == JsonToken.START_ARRAY && field.equals("items")) {
                    while (parser.nextToken() == JsonToken.START_OBJECT) {
                        items.accept(item(copyOf(parser)));
                    }
                } else if (field.equals("metadata")) {
                    metadata = mapper.readTree(parser);
                } else {
                    parser.skipChildren();
                }
            }
        }
        if (!metadata.hasNonNull("resourceVersion")) {
            throw new IOException("the list has no resource version");
        }
        return new Page(
                metadata.path("resourceVersion").asText(),
                metadata.path("continue").asText());
    }

    /** The item of an event of the type {@code ERROR} is blank. */
    Event<T> event(String line) throws IOException {
        String change;
        try (JsonParser parser = valueOf(start(line), "type")) {
            change = parser.getText();
        }
        if (change.equals("ERROR")) {
            return new Event<>(change, new Item<>("", "", Optional.empty()));
        }
        Source object = () -> valueOf(start(line), "object");
        Optional<T> reused = known.isPresent() ? known.get().apply(metadataOf(object)) : Optional.empty();
        if (reused.isPresent()) {
            return new Event<>(change, item(reused.get().getMetadata(), reused));
        }
        return new Event<>(change, item(skipped.isEmpty() ? object : copyOf(object.open())));
    }

    private ObjectMeta metadataOf(Source object) throws IOException {
        try (JsonParser parser = object.open()) {
            return mapper.readValue(valueOf(parser, "metadata"), ObjectMeta.class);
        }
    }

    private JsonParser start(String line) throws IOException {
        JsonParser parser = mapper.createParser(line);
        parser.nextToken();
        return parser;
    }

    /** Moves the parser from the start of an object to the value of one of its fields. */
    private static JsonParser valueOf(JsonParser parser, String field) throws IOException {
        while (parser.nextToken() == JsonToken.FIELD_NAME) {
            boolean found = parser.currentName().equals(field);
            parser.nextToken();
            if (found) {
                return parser;
            }
            parser.skipChildren();
        }
        throw new IOException("a watch event has no " + field);
    }

    private Source copyOf(JsonParser parser) throws IOException {
        TokenBuffer tokens = new TokenBuffer(parser);
        copyObject(parser, tokens, "");
        return tokens::asParser;
    }

    private Item<T> item(Source source) throws IOException {
        try (JsonParser parser = source.open()) {
            T object = mapper.readValue(parser, type);
            return item(object.getMetadata(), Optional.of(object));
        } catch (IOException | RuntimeException e) {
            Item<T> unread = item(
                    requireNonNullElse(
                            mapper.readValue(source.open(), Header.class).metadata(), new ObjectMeta()),
                    Optional.empty());
            LOG.error(
                    "Cannot read the {} {}, so this version of it is left out: {}",
                    kind(),
                    unread.key(),
                    Text.line(e.toString(), 400));
            return unread;
        }
    }

    /** {@code prefix} is empty for the whole object, and is such as {@code status.} for one of its fields. */
    private void copyObject(JsonParser parser, TokenBuffer tokens, String prefix) throws IOException {
        tokens.writeStartObject();
        while (parser.nextToken() == JsonToken.FIELD_NAME) {
            String field = parser.currentName();
            JsonToken value = parser.nextToken();
            if (skipped.contains(prefix + field) || MANAGED_FIELDS.equals(prefix + field)) {
                parser.skipChildren();
                continue;
            }
            tokens.writeFieldName(field);
            if (prefix.isEmpty() && value == JsonToken.START_OBJECT) {
                copyObject(parser, tokens, field + ".");
            } else {
                tokens.copyCurrentStructure(parser);
            }
        }
        tokens.writeEndObject();
    }

    private Item<T> item(ObjectMeta meta, Optional<T> object) {
        return new Item<>(
                Cache.namespaceKeyFunc(meta.getNamespace(), requireNonNullElse(meta.getName(), "")),
                requireNonNullElse(meta.getResourceVersion(), ""),
                object);
    }
}
