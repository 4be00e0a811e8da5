package dev.berth.request;

import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;

/** The GPU models that a pod accepts. A list that only excludes models, or is empty, accepts all others. */
public record GpuModels(List<String> names) {
    public static final GpuModels ANY = new GpuModels(List.of());

    /** Before a name: the model is not accepted. */
    public static final String EXCLUDE = "!";

    /** Before a name: it may be any part of the product's name, as in HAMi. */
    public static final String PART = "~";

    private static final Pattern SEPARATOR = Pattern.compile("[^A-Z0-9]+");

    /** HAMi and GKE put these before a model's name, whether or not the driver does. */
    private static final Set<String> BRANDS = Set.of("NVIDIA", "TESLA");

    public boolean accept(String productName) {
        if (names.isEmpty()) {
            return true;
        }
        List<String> wanted =
                names.stream().filter(name -> !name.startsWith(EXCLUDE)).toList();
        return (wanted.isEmpty() || wanted.stream().anyMatch(name -> matches(name, productName)))
                && names.stream()
                        .filter(name -> name.startsWith(EXCLUDE))
                        .noneMatch(name -> matches(name.substring(EXCLUDE.length()), productName));
    }

    private static boolean matches(String name, String productName) {
        List<String> product = words("NVIDIA " + productName);
        List<String> all = words(name);
        List<String> model = all.stream().filter(word -> !BRANDS.contains(word)).toList();
        List<String> wanted = model.isEmpty() ? all : model;
        return hasWords(product, wanted) || (name.startsWith(PART) && hasPart(product, wanted));
    }

    /**
     * {@code A100} and {@code A100-80GB} match "NVIDIA A100-SXM4-80GB", and {@code A10} does not. Two neighbouring
     * words may be run together, as in {@code RTX3090}.
     */
    private static boolean hasWords(List<String> product, List<String> wanted) {
        Set<String> known = new HashSet<>(product);
        for (int i = 1; i < product.size(); i++) {
            known.add(product.get(i - 1) + product.get(i));
        }
        return known.containsAll(wanted);
    }

    /** {@code L40} matches "NVIDIA L40S". A number is never split, so {@code L4} does not. */
    private static boolean hasPart(List<String> product, List<String> wanted) {
        String splitNumber = "(?!(?<=\\d)\\d)";
        return Pattern.compile(splitNumber + Pattern.quote(String.join(" ", wanted)) + splitNumber)
                .matcher(String.join(" ", product))
                .find();
    }

    private static List<String> words(String name) {
        return Arrays.stream(SEPARATOR.split(name.toUpperCase(Locale.ROOT)))
                .filter(word -> !word.isEmpty())
                .toList();
    }
}
