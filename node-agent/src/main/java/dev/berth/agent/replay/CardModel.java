package dev.berth.agent.replay;

import dev.berth.request.GpuModels;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The two figures of a card that its power and clock are judged against. */
public record CardModel(int defaultLimitW, int topMHz) {
    private static final Map<String, CardModel> KNOWN = new TreeMap<>(Map.of(
            "t4", new CardModel(70, 1590),
            "a10g", new CardModel(300, 1710),
            "a40", new CardModel(300, 1740),
            "l40s", new CardModel(350, 2520),
            "a100", new CardModel(500, 1410),
            "h100", new CardModel(700, 1980),
            "rtx3090", new CardModel(350, 2100),
            "rtx4080super", new CardModel(320, 3165)));
    private static final Pattern FIGURES = Pattern.compile("(?i)([1-9]\\d{1,3})W[,/ ]([1-9]\\d{2,3})MHz");

    /** Takes a known model, a product name that holds one, or the figures themselves, as in {@code 300W,1740MHz}. */
    public static Optional<CardModel> named(String name) {
        Matcher figures = FIGURES.matcher(name);
        if (figures.matches()) {
            return Optional.of(new CardModel(Integer.parseInt(figures.group(1)), Integer.parseInt(figures.group(2))));
        }
        String joined = name.toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9]", "");
        return KNOWN.entrySet().stream()
                .filter(known -> new GpuModels(List.of(known.getKey())).accept(name)
                        || (known.getKey().startsWith("rtx")
                                && joined.endsWith(known.getKey().substring("rtx".length()))))
                .map(Map.Entry::getValue)
                .findFirst();
    }

    static String choices() {
        return String.join(", ", KNOWN.keySet()) + ", or the default power limit and the top clock, as in 300W,1740MHz";
    }
}
