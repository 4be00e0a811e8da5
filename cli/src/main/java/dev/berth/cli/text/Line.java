package dev.berth.cli.text;

import dev.berth.request.Text;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A line, or a cell of a table. All text for people passes through here, so that no name or message can send control
 * codes to the terminal.
 */
public final class Line {
    public static final Line EMPTY = new Line(List.of());
    private static final int LONGEST_SPAN = 4000;

    private record Span(String text, Colour colour) {}

    private final List<Span> spans;

    private Line(List<Span> spans) {
        this.spans = spans;
    }

    public static Line of(String text) {
        return of(text, Colour.PLAIN);
    }

    public static Line of(String text, Colour colour) {
        return new Line(List.of(new Span(Text.line(text, LONGEST_SPAN), colour)));
    }

    /** The value, or a dash for one that is not known. */
    public static Line orDash(@Nullable Object value) {
        return of(value == null ? "-" : value.toString());
    }

    public Line plus(String text) {
        return plus(of(text));
    }

    public Line plus(Line more) {
        return new Line(Stream.concat(spans.stream(), more.spans.stream()).toList());
    }

    int width() {
        return spans.stream()
                .mapToInt(span -> span.text().codePointCount(0, span.text().length()))
                .sum();
    }

    public String render(boolean coloured) {
        return spans.stream()
                .map(span -> coloured ? span.colour().paint(span.text()) : span.text())
                .collect(Collectors.joining())
                .stripTrailing();
    }

    @Override
    public String toString() {
        return render(false);
    }
}
