package dev.berth.api;

import java.util.Arrays;

/**
 * Reads the enums of stored objects, in which a newer release may have written a value that this one does not know. Each
 * enum calls this from a {@code JsonCreator}, which works with every mapper. Jackson ignores a {@code JsonFormat} on the
 * enum itself when it reads.
 */
final class StoredEnums {
    private StoredEnums() {}

    static <E extends Enum<E>> E read(String name, E fallback) {
        return Arrays.stream(fallback.getDeclaringClass().getEnumConstants())
                .filter(value -> value.name().equals(name))
                .findFirst()
                .orElse(fallback);
    }
}
