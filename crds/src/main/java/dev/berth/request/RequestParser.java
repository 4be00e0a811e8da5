package dev.berth.request;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;

/** Reads a request from its text, whether that came from annotations or from a GpuWorkload's fields. */
public final class RequestParser {
    public static final int MAX_GPUS = 64;
    private static final int MAX_NAMES = 32;
    private static final Duration DEFAULT_GRACE = Duration.ofSeconds(30);
    private static final Pattern NAME = Pattern.compile("[A-Za-z0-9][A-Za-z0-9 ._-]{0,62}");
    private static final Pattern MODEL = Pattern.compile(GpuModels.EXCLUDE + "?" + GpuModels.PART + "?" + NAME);

    private final Map<RequestKey, String> values;
    private final Function<RequestKey, String> naming;
    private final List<String> problems = new ArrayList<>();

    private RequestParser(Map<RequestKey, String> values, Function<RequestKey, String> naming) {
        this.values = values;
        this.naming = naming;
    }

    /**
     * Reads all the values, so that one answer names every mistake.
     *
     * @param naming what to call a key in a message
     * @throws InvalidValueException if any value is refused
     */
    public static GpuRequest parse(Map<RequestKey, String> values, Function<RequestKey, String> naming) {
        return new RequestParser(values, naming).request();
    }

    public static int priority(String text) {
        return integer(text, Integer.MIN_VALUE, Integer.MAX_VALUE, 10);
    }

    /** Whether the text is one entry of a list of GPU models. */
    public static boolean isModelName(String text) {
        return MODEL.matcher(text).matches();
    }

    public static boolean flag(String text) {
        return either(text, "true", "false");
    }

    private GpuRequest request() {
        Optional<Vram> vram = read(RequestKey.VRAM, Vram::parse);
        GpuRequest request = new GpuRequest(
                vram.orElseGet(Vram.WholeGpu::new),
                read(RequestKey.GPUS, text -> integer(text, 1, MAX_GPUS, 2)).orElse(1),
                read(RequestKey.PRIORITY, RequestParser::priority),
                read(RequestKey.SHARING, text -> either(text, "Exclusive", "Shared"))
                        .orElse(vram.isEmpty()),
                read(RequestKey.GPU_MODELS, text -> new GpuModels(names(text, MODEL, "A100,H100")))
                        .orElse(GpuModels.ANY),
                read(RequestKey.PREEMPTIBLE, RequestParser::flag),
                read(RequestKey.CHECKPOINT_SIGNAL, CheckpointSignal::parse),
                read(RequestKey.CHECKPOINT_GRACE, Durations::parse).orElse(DEFAULT_GRACE),
                read(RequestKey.CONTAINERS, text -> names(text, NAME, "trainer,exporter"))
                        .orElse(List.of()),
                read(RequestKey.ENFORCE, RequestParser::flag).orElse(true),
                read(RequestKey.ON_PREEMPT, text -> either(text, "Freeze", "Evict"))
                        .orElse(false),
                read(RequestKey.IDLE_TIMEOUT, Durations::parse));
        if (!problems.isEmpty()) {
            throw new InvalidValueException(String.join("; ", problems));
        }
        return request;
    }

    private <T> Optional<T> read(RequestKey key, Function<String, T> reader) {
        String text = values.get(key);
        if (text == null) {
            return Optional.empty();
        }
        try {
            return Optional.of(reader.apply(text));
        } catch (InvalidValueException e) {
            problems.add(e.about(naming.apply(key), text));
            return Optional.empty();
        }
    }

    static int integer(String text, int min, int max, int example) {
        String tidy = Text.tidy(text);
        if (tidy.matches("[+-]?\\d{1,12}")) {
            long value = Long.parseLong(tidy);
            if (value >= min && value <= max) {
                return (int) value;
            }
        }
        throw new InvalidValueException(
                "is not a whole number from %s to %s; write one such as %s".formatted(min, max, example));
    }

    private static boolean either(String text, String yes, String no) {
        String tidy = Text.tidy(text);
        if (!tidy.equalsIgnoreCase(yes) && !tidy.equalsIgnoreCase(no)) {
            throw new InvalidValueException("is not known; write " + yes + " or " + no);
        }
        return tidy.equalsIgnoreCase(yes);
    }

    private static List<String> names(String text, Pattern form, String example) {
        List<String> names = Arrays.stream(text.split("[,\\n]"))
                .map(Text::tidy)
                .filter(name -> !name.isEmpty())
                .distinct()
                .toList();
        if (names.isEmpty() || names.size() > MAX_NAMES || !names.stream().allMatch(form.asMatchPredicate())) {
            throw new InvalidValueException(
                    "is not a list of 1 to %s names; separate them by commas, as in %s".formatted(MAX_NAMES, example));
        }
        return names;
    }
}
