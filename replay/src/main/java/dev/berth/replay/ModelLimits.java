package dev.berth.replay;

import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The two figures of a GPU that its power and its clock are compared with. Either may be unknown. */
public record ModelLimits(OptionalDouble powerLimitW, OptionalDouble topMHz) {
    static final ModelLimits UNKNOWN = new ModelLimits(OptionalDouble.empty(), OptionalDouble.empty());

    private static final Map<String, ModelLimits> MODELS = new TreeMap<>(Map.of(
            "t4", of(70, 1590),
            "a10g", of(300, 1710),
            "a40", of(300, 1740),
            "l40s", of(350, 2520),
            "a100", of(500, 1410),
            "h100", of(700, 1980),
            "rtx3090", of(350, 2100),
            "rtx4080super", of(320, 3165)));

    /** These words mark a board whose limits differ from those of the model above. */
    private static final Pattern OTHER_BOARD = Pattern.compile("\\b(pcie|nvl|ti|laptop)\\b");

    private static final Pattern FIGURES = Pattern.compile("(?i)([1-9]\\d{1,3})W(?:[,/ ]([1-9]\\d{2,3})MHz)?");

    /** Takes a known model, a product name that holds one, or the figures themselves, as in {@code 300W,1740MHz}. */
    public static Optional<ModelLimits> named(String name) {
        Matcher figures = FIGURES.matcher(name);
        if (figures.matches()) {
            return Optional.of(new ModelLimits(
                    OptionalDouble.of(Integer.parseInt(figures.group(1))),
                    figures.group(2) == null
                            ? OptionalDouble.empty()
                            : OptionalDouble.of(Integer.parseInt(figures.group(2)))));
        }
        String describe = name.toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9]+", " ");
        if (OTHER_BOARD.matcher(describe).find()) {
            return Optional.empty();
        }
        String models = " " + describe.replace("rtx", "").replace(" super", "super") + " ";
        return MODELS.entrySet().stream()
                .filter(model -> models.contains(" " + model.getKey().replace("rtx", "") + " "))
                .map(Map.Entry::getValue)
                .findFirst();
    }

    static String choices() {
        return "the default power limit and the top clock, as in 300W,1740MHz, or one of "
                + String.join(", ", MODELS.keySet());
    }

    /** Fills each unknown figure from the other limits. */
    ModelLimits or(ModelLimits other) {
        return new ModelLimits(
                powerLimitW.isPresent() ? powerLimitW : other.powerLimitW, topMHz.isPresent() ? topMHz : other.topMHz);
    }

    private static ModelLimits of(int powerLimitW, int topMHz) {
        return new ModelLimits(OptionalDouble.of(powerLimitW), OptionalDouble.of(topMHz));
    }
}
