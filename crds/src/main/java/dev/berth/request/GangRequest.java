package dev.berth.request;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;

/** What a pod's {@link GangKey} annotations say, after they have been checked. */
public record GangRequest(Optional<Integer> size, Optional<String> name, Optional<String> topology) {
    public static final int MAX_SIZE = 10_000;

    private static final String WORD = "[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?";
    private static final Pattern NAME = Pattern.compile(WORD);
    private static final Pattern LABEL_KEY = Pattern.compile("([a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?/)?" + WORD);

    /**
     * Reads all the values, so that one answer names every mistake.
     *
     * @throws InvalidValueException if any value is refused
     */
    public static GangRequest parse(Map<String, String> annotations) {
        List<String> problems = new ArrayList<>();
        GangRequest request = new GangRequest(
                read(annotations, GangKey.SIZE, text -> RequestParser.integer(text, 1, MAX_SIZE, 4), problems),
                read(
                        annotations,
                        GangKey.NAME,
                        text -> matching(
                                text,
                                NAME,
                                "is not a name; write up to 63 letters, digits, dots, dashes and underscores, such as train-7"),
                        problems),
                read(
                        annotations,
                        GangKey.TOPOLOGY,
                        text -> matching(
                                text,
                                LABEL_KEY,
                                "is not the key of a node label; write one such as topology.kubernetes.io/zone"),
                        problems));
        if (annotations.containsKey(GangKey.NAME.annotation()) && !annotations.containsKey(GangKey.SIZE.annotation())) {
            problems.add(GangKey.NAME.annotation() + " needs " + GangKey.SIZE.annotation()
                    + " too; write how many GPU pods must start together");
        }
        if (!problems.isEmpty()) {
            throw new InvalidValueException(String.join("; ", problems));
        }
        return request;
    }

    public static boolean isLabelKey(String text) {
        return LABEL_KEY.matcher(text).matches();
    }

    /** The size, if it is above 1 and the gang has no name, so that the pod's own controller must create all the members. */
    public Optional<Integer> sizeOfController() {
        return size.filter(pods -> pods > 1 && name.isEmpty());
    }

    private static <T> Optional<T> read(
            Map<String, String> annotations, GangKey key, Function<String, T> reader, List<String> problems) {
        String text = annotations.get(key.annotation());
        if (text == null) {
            return Optional.empty();
        }
        try {
            return Optional.of(reader.apply(text));
        } catch (InvalidValueException e) {
            problems.add(e.about(key.annotation(), text));
            return Optional.empty();
        }
    }

    private static String matching(String text, Pattern form, String problem) {
        String tidy = Text.tidy(text);
        if (!form.matcher(tidy).matches()) {
            throw new InvalidValueException(problem);
        }
        return tidy;
    }
}
