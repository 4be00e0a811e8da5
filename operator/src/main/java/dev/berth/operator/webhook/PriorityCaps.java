package dev.berth.operator.webhook;

import dev.berth.api.Names;
import dev.berth.operator.cache.NamespaceRecord;
import dev.berth.request.InvalidValueException;
import java.util.Optional;
import java.util.function.Function;

/** The Namespaces' caps on stated priorities. */
public final class PriorityCaps {
    private final Function<String, Optional<NamespaceRecord>> cached;
    private final Function<String, Optional<NamespaceRecord>> fetched;
    private final int standard;

    public PriorityCaps(
            Function<String, Optional<NamespaceRecord>> cached,
            Function<String, Optional<NamespaceRecord>> fetched,
            int standard) {
        this.cached = cached;
        this.fetched = fetched;
        this.standard = standard;
    }

    /** A refusal is checked with the API server, because a cap that was just raised may not be in the cache yet. */
    Optional<String> problem(String namespace, int priority) {
        Optional<NamespaceRecord> known = cached.apply(namespace);
        return known.isPresent() && problem(known, priority).isEmpty()
                ? Optional.empty()
                : problem(fetched.apply(namespace), priority);
    }

    private Optional<String> problem(Optional<NamespaceRecord> namespace, int priority) {
        try {
            int cap = namespace.map(each -> each.priorityCap(standard)).orElse(standard);
            return priority <= cap
                    ? Optional.empty()
                    : Optional.of(
                            "%s is above this Namespace's cap; write %s or less, use a PriorityClass, or have the Namespace's %s raised"
                                    .formatted(priority, cap, Names.MAX_PRIORITY));
        } catch (InvalidValueException e) {
            return Optional.ofNullable(e.getMessage());
        }
    }
}
