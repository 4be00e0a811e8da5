package dev.berth.operator.cache;

import dev.berth.api.Names;
import dev.berth.request.InvalidValueException;
import dev.berth.request.RequestParser;
import dev.berth.request.Sizes;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Function;

/** A Namespace, with Berth's two annotations as they were typed. */
public record NamespaceRecord(
        String name, Map<String, String> labels, Optional<String> maxPriority, Optional<String> vramQuota) {
    /** The quota in MiB; throws {@link InvalidValueException} if it cannot be read. */
    public OptionalLong quotaMiB() {
        return vramQuota
                .map(text -> OptionalLong.of(read(Names.VRAM_QUOTA, text, Sizes::parseMiB)))
                .orElse(OptionalLong.empty());
    }

    /** Why the quota cannot be read. */
    public Optional<String> quotaProblem() {
        try {
            quotaMiB();
            return Optional.empty();
        } catch (InvalidValueException e) {
            return Optional.of(e.getMessage() + ".");
        }
    }

    /** The cap on stated priorities; throws {@link InvalidValueException} if it cannot be read. */
    public int priorityCap(int standard) {
        return maxPriority
                .map(text -> read(Names.MAX_PRIORITY, text, RequestParser::priority))
                .orElse(standard);
    }

    private static <T> T read(String key, String text, Function<String, T> reader) {
        try {
            return reader.apply(text);
        } catch (InvalidValueException e) {
            throw new InvalidValueException("The Namespace's " + e.about(key, text));
        }
    }
}
