package dev.berth.cli.text;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.cli.Samples;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class TextTest {
    @Test
    void escapesAreSpelledOutAndColumnsStillAlign() {
        List<Line> lines = new Table("A", "B")
                .row(Line.of("\033[2J", Colour.RED), Line.of("x\ny"))
                .lines();
        assertThat(Samples.plain(lines)).isEqualTo("A           B\n\\u001b[2J   x\\u000ay\n");
        assertThat(lines.getLast().render(true)).startsWith("\033[31m\\u001b[2J\033[0m   ");
        assertThat(Json.pretty("\u009b\u202e")).isEqualTo("\"\\u009B\\u202E\"");
    }

    @Test
    void colourNeedsATerminalThatWantsIt() {
        assertThat(Colour.wanted(true, Map.of("NO_COLOR", ""))).isTrue();
        assertThat(Colour.wanted(false, Map.of())).isFalse();
        assertThat(Colour.wanted(true, Map.of("NO_COLOR", "1"))).isFalse();
        assertThat(Colour.wanted(true, Map.of("TERM", "dumb"))).isFalse();
    }

    @Test
    void csvQuotesTextAndDisarmsFormulas() {
        assertThat(Csv.row(Arrays.asList("a,b", "say \"hi\"", "=1+1", " @x", "\t=2", -1, new BigDecimal("1E-7"), null)))
                .isEqualTo("\"a,b\",\"say \"\"hi\"\"\",'=1+1,' @x,\\u0009=2,-1,0.0000001,\n");
    }
}
