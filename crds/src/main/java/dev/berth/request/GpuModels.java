package dev.berth.request;

import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** The card models that a pod accepts. Empty accepts any. */
public record GpuModels(List<String> names) {
    public static final GpuModels ANY = new GpuModels(List.of());

    /**
     * Compares whole words, so that {@code A100} and {@code A100-80GB} accept "NVIDIA A100-SXM4-80GB" and {@code A10}
     * does not. Two neighbouring words may be run together, as in {@code RTX3090}.
     */
    public boolean accept(String productName) {
        if (names.isEmpty()) {
            return true;
        }
        List<String> words = words(productName);
        Set<String> known = new HashSet<>(words);
        for (int i = 1; i < words.size(); i++) {
            known.add(words.get(i - 1) + words.get(i));
        }
        return names.stream().anyMatch(name -> known.containsAll(words(name)));
    }

    private static List<String> words(String name) {
        return List.of(name.toUpperCase(Locale.ROOT).split("[^A-Z0-9]+"));
    }
}
