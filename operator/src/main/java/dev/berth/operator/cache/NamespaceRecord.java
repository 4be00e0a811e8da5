package dev.berth.operator.cache;

import dev.berth.request.InvalidValueException;
import dev.berth.request.NamespaceKey;
import dev.berth.request.RequestParser;
import dev.berth.request.Sizes;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Function;

/** A Namespace, with Berth's annotations as they were typed. */
public record NamespaceRecord(String name, Map<String, String> labels, Map<NamespaceKey, String> settings) {
    /** The quota in MiB; throws {@link InvalidValueException} if it cannot be read. */
    public OptionalLong quotaMiB() {
        return read(NamespaceKey.VRAM_QUOTA, Sizes::parseMiB)
                .map(OptionalLong::of)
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
        return read(NamespaceKey.MAX_PRIORITY, RequestParser::priority).orElse(standard);
    }

    /** A value that cannot be read permits nothing. */
    boolean preemptsOtherNamespaces() {
        return readOr(NamespaceKey.PREEMPTS_OTHER_NAMESPACES, RequestParser::flag, false)
                .orElse(false);
    }

    /** A value that cannot be read counts as 0. */
    Optional<Integer> defaultPriority() {
        return readOr(NamespaceKey.DEFAULT_PRIORITY, RequestParser::priority, 0);
    }

    /** A value that cannot be read counts as false, which evicts nobody. */
    Optional<Boolean> defaultPreemptible() {
        return readOr(NamespaceKey.DEFAULT_PREEMPTIBLE, RequestParser::flag, false);
    }

    private <T> Optional<T> readOr(NamespaceKey key, Function<String, T> parser, T ifInvalid) {
        try {
            return read(key, parser);
        } catch (InvalidValueException _) {
            return Optional.of(ifInvalid);
        }
    }

    private <T> Optional<T> read(NamespaceKey key, Function<String, T> parser) {
        return Optional.ofNullable(settings.get(key)).map(text -> {
            try {
                return parser.apply(text);
            } catch (InvalidValueException e) {
                throw new InvalidValueException("The Namespace's " + e.about(key.annotation(), text));
            }
        });
    }
}
