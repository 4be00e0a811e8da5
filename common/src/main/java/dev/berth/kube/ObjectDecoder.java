package dev.berth.kube;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.util.TokenBuffer;
import dev.berth.request.Text;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.informers.cache.Cache;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reads the lists and watch events of one kind. An object that does not fit the kind's class spoils no other. */
public final class ObjectDecoder<T extends HasMetadata> {
    private static final Logger LOG = LoggerFactory.getLogger(ObjectDecoder.class);

    private static final String MANAGED_FIELDS = "metadata.managedFields";

    /** The API server accepts keys and nesting far beyond Jackson's default limits. */
    private static final StreamReadConstraints UNLIMITED = StreamReadConstraints.builder()
            .maxNestingDepth(Integer.MAX_VALUE)
            .maxNameLength(Integer.MAX_VALUE)
            .build();

    /** A version of an object. The object is empty if it could not be read. */
    record Item<T>(String key, String version, Optional<T> object) {}

    record Event<T>(String type, Item<T> item) {}

    /** The end of a page of a list. {@code next} is the token for the next page, and is empty after the last. */
    record Page(String version, String next) {}

    @JsonIgnoreProperties(ignoreUnknown = true)
    private record Header(@Nullable ObjectMeta metadata) {}

    @JsonIgnoreProperties("managedFields")
    private interface WithoutManagedFields {}

    private final ObjectMapper mapper;
    private final Class<T> type;

    private final Set<String> skipped;

    private ObjectDecoder(ObjectMapper mapper, Class<T> type, Set<String> skipped) {
        this.skipped = skipped;
        this.mapper = mapper;
        this.type = type;
    }

    /** Makes a decoder. Each mix-in is a Jackson mix-in for a class of the model, which can leave fields unread. */
    public static <T extends HasMetadata> ObjectDecoder<T> of(Class<T> type, Map<Class<?>, Class<?>> mixIns) {
        // Users choose the keys of labels, so the parser keeps no table of them.
        ObjectMapper mapper = new ObjectMapper(JsonFactory.builder()
                .streamReadConstraints(UNLIMITED)
                .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
                .build());
        // The constructor sets the mapper up for the client library's classes.
        var _ = new KubernetesSerialization(mapper, false);
        mapper.addMixIn(ObjectMeta.class, WithoutManagedFields.class);
        mixIns.forEach(mapper::addMixIn);
        return new ObjectDecoder<>(mapper, type, Set.of(MANAGED_FIELDS));
    }

    /** Returns a decoder that also skips these fields of the first two levels, such as {@code spec} or {@code status.pods}. */
    public ObjectDecoder<T> without(String... fields) {
        return new ObjectDecoder<>(
                mapper,
                type,
                Stream.concat(skipped.stream(), Stream.of(fields)).collect(Collectors.toUnmodifiableSet()));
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
                        items.accept(item(parser));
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
    Event<T> event(String message) throws IOException {
        String change = "";
        Item<T> item = new Item<>("", "", Optional.empty());
        try (JsonParser parser = mapper.createParser(message)) {
            parser.nextToken();
            while (parser.nextToken() == JsonToken.FIELD_NAME) {
                String field = parser.currentName();
                parser.nextToken();
                if (field.equals("type")) {
                    change = parser.getText();
                } else if (field.equals("object") && !change.equals("ERROR")) {
                    item = item(parser);
                } else {
                    parser.skipChildren();
                }
            }
        }
        return new Event<>(change, item);
    }

    private Item<T> item(JsonParser parser) throws IOException {
        TokenBuffer tokens = new TokenBuffer(parser);
        copyObject(parser, tokens, "");
        try {
            T object = mapper.readValue(tokens.asParser(), type);
            return item(object.getMetadata(), Optional.of(object));
        } catch (IOException | RuntimeException e) {
            Item<T> unread = item(
                    requireNonNullElse(
                            mapper.readValue(tokens.asParser(), Header.class).metadata(), new ObjectMeta()),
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
            if (skipped.contains(prefix + field)) {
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
