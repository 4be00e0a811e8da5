package dev.berth.request;

import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.Locale;

/** Finds the name that a mistyped one was meant to be. */
public final class Spelling {
    private static final int LONGEST_COMPARED = 100;

    private Spelling() {}

    public static String nearest(String typed, Collection<String> known) {
        String lower =
                typed.substring(0, Math.min(typed.length(), LONGEST_COMPARED)).toLowerCase(Locale.ROOT);
        return Collections.min(
                known,
                Comparator.comparing((String name) -> !name.startsWith(lower))
                        .thenComparingInt(name -> edits(lower, name)));
    }

    /** The fewest insertions, deletions, changes and swaps of neighbours that turn one into the other. */
    private static int edits(String from, String to) {
        int[][] cost = new int[from.length() + 1][to.length() + 1];
        for (int i = 0; i <= from.length(); i++) {
            for (int j = 0; j <= to.length(); j++) {
                if (i == 0 || j == 0) {
                    cost[i][j] = i + j;
                    continue;
                }
                int change = cost[i - 1][j - 1] + (from.charAt(i - 1) == to.charAt(j - 1) ? 0 : 1);
                cost[i][j] = Math.min(change, Math.min(cost[i - 1][j], cost[i][j - 1]) + 1);
                if (i > 1
                        && j > 1
                        && from.charAt(i - 1) == to.charAt(j - 2)
                        && from.charAt(i - 2) == to.charAt(j - 1)) {
                    cost[i][j] = Math.min(cost[i][j], cost[i - 2][j - 2] + 1);
                }
            }
        }
        return cost[from.length()][to.length()];
    }
}
