package dev.berth.replay.csv;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A file's headings. A column's name is its heading in lower case, with underscores between the words and without a
 * unit, so {@code power.draw [W]} and {@code Power Draw} are both {@code power_draw}.
 */
public final class CsvHeader {
    private static final Pattern UNIT = Pattern.compile("[\\[(]([^\\[(]*)[])]$");

    private final List<String> headings;
    private final List<String> names;
    private final Map<String, List<Integer>> positions = new HashMap<>();

    CsvHeader(List<String> headings) {
        this.headings = headings;
        this.names = headings.stream().map(CsvHeader::nameOf).toList();
        for (int i = 0; i < names.size(); i++) {
            positions.computeIfAbsent(names.get(i), _ -> new ArrayList<>()).add(i);
        }
    }

    public List<String> names() {
        return names;
    }

    public boolean has(String name) {
        return positions.containsKey(name);
    }

    /** The unit in the heading of a column that the file has, or an empty string. */
    public String unit(String name) {
        Matcher unit = UNIT.matcher(heading(name));
        return unit.find() ? unit.group(1).strip() : "";
    }

    /** The heading of a column as the file spells it. */
    public String heading(String name) {
        return has(name) ? headings.get(positions(name).getFirst()) : name;
    }

    List<String> headings() {
        return headings;
    }

    List<Integer> positions(String name) {
        return positions.getOrDefault(name, List.of());
    }

    long count(Set<String> wanted) {
        return wanted.stream().filter(this::has).count();
    }

    private static String nameOf(String heading) {
        return UNIT.matcher(heading)
                .replaceFirst("")
                .strip()
                .toLowerCase(Locale.ROOT)
                .replaceAll("[ ._-]+", "_");
    }
}
