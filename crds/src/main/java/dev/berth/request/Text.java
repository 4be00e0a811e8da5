package dev.berth.request;

/** Puts what users typed into messages, as one bounded line. */
public final class Text {
    private static final int QUOTED_LENGTH = 80;

    private Text() {}

    public static String quote(String value) {
        return '"' + line(value, QUOTED_LENGTH).replace("\"", "\\\"") + '"';
    }

    /** Spells out line breaks, terminal escapes and direction marks, and cuts the text to {@code limit} characters. */
    public static String line(String value, int limit) {
        StringBuilder line = new StringBuilder();
        value.codePoints().limit(limit).forEach(c -> {
            switch (Character.getType(c)) {
                case Character.CONTROL, Character.FORMAT, Character.LINE_SEPARATOR, Character.PARAGRAPH_SEPARATOR ->
                    line.append("\\u%04x".formatted(c));
                default -> line.appendCodePoint(c);
            }
        });
        return value.codePointCount(0, value.length()) > limit ? line + "..." : line.toString();
    }

    /** Trims white space, the no-break kind that comes with text pasted from a web page included. */
    public static String tidy(String value) {
        return value.replace('\u00a0', ' ').strip();
    }
}
