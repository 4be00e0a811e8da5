package dev.berth.cli.text;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Columns as kubectl lays them out. */
public final class Table {
    private static final int GAP = 3;

    private final List<List<Line>> rows = new ArrayList<>();

    public Table(String... headings) {
        if (headings.length > 0) {
            rows.add(Arrays.stream(headings)
                    .map(heading -> Line.of(heading, Colour.BOLD))
                    .toList());
        }
    }

    public Table row(Line... cells) {
        rows.add(List.of(cells));
        return this;
    }

    public List<Line> lines() {
        Map<Integer, Integer> widths = new HashMap<>();
        // A row's last cell may be a sentence, and widens no column.
        rows.forEach(row -> IntStream.range(0, row.size() - 1)
                .forEach(i -> widths.merge(i, row.get(i).width(), Math::max)));
        return rows.stream().map(row -> padded(row, widths)).toList();
    }

    private static Line padded(List<Line> row, Map<Integer, Integer> widths) {
        Line line = Line.EMPTY;
        for (int i = 0; i < row.size() - 1; i++) {
            line = line.plus(row.get(i))
                    .plus(" ".repeat(widths.getOrDefault(i, 0) - row.get(i).width() + GAP));
        }
        return line.plus(row.getLast());
    }
}
