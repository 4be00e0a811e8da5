package dev.berth.replay.csv;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CsvReaderTest {
    @ParameterizedTest
    @ValueSource(
            strings = {
                "name,power\na,1.125\nb,1250.5",
                "name;power\r\na;1,125\r\nb;1.250,5\r\n",
                "name\tpower\ra\t1,125\rb\t1 250,5\r",
                "Power (W),Name\n\"1,125\",a\n\"1250,5\",b\n",
                "name,power\n\"a,\n\"\"b\"\";\n\",1.125 W\nb,\"1,250.5\"\n",
                "power\n1,125\n1250,5\n",
                "Name\nexported today; by me\n\nname,power,\na,1125e-3,\n,,\n# a comment\nname,power,\n#N/A,1250.5,\n",
                "name,power,power\na,1.125,1.125\n\uFEFFname,power,power\nb,1250.5,1250.5"
            })
    void readsTheSameValuesHoweverTheyWereSaved(String file) throws IOException {
        assertThat(powers(file.getBytes(UTF_8))).containsExactly(1.125, 1250.5);
    }

    @ParameterizedTest
    @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
    void aByteOrderMarkGivesTheEncoding(String charset) throws IOException {
        assertThat(powers("\uFEFF\"power\",name\n5,é\n".getBytes(charset))).containsExactly(5.0);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            name;power/a;5/b;1,250           | line 3 | 1.25 or 1250
            name;power/a;1.5/b;2,5/c;1.250   | line 4 | 1.25 or 1250
            name,power/a,5/b,1,25            | line 3 | decimal comma
            name,power,power/a,5,6           | line 2 | several columns
            name,x;power/a,1;5               | ';'    | ','
            name,power/"a/b",5/c,"6/d,7      | line 4 | quotation mark
            name,power/"a/b",5//c,-6         | line 5 | "-6"
            """)
    void anAmbiguousOrBrokenFileNamesTheCause(String lines, String where, String cause) {
        assertThatThrownBy(() -> powers(lines.replace('/', '\n').getBytes(UTF_8)))
                .isInstanceOf(CsvException.class)
                .hasMessageContainingAll(where, cause);
    }

    @Test
    void anUnknownEncodingIsNamedAsTheCause() {
        assertThatThrownBy(() -> powers("name,power\na,5\n".getBytes(StandardCharsets.UTF_16LE)))
                .hasMessageContaining("byte-order mark");
    }

    @Test
    void onlyARowHasALimitOfSize() throws IOException {
        String rows = ("x".repeat(1000) + ",5\n").repeat(2000);

        assertThat(powers(("name,power\n" + rows).getBytes(UTF_8))).hasSize(2000);
        assertThatThrownBy(() -> powers(("name,power\n\"" + rows).getBytes(UTF_8)))
                .hasMessageContainingAll("line 2", "1 MiB");
    }

    private static List<Double> powers(byte[] file) throws IOException {
        CsvReader csv = CsvReader.open(new ByteArrayInputStream(file), Set.of("name", "power"))
                .orElseThrow();
        List<Double> powers = new ArrayList<>();
        for (Optional<CsvRow> row = csv.next(); row.isPresent(); row = csv.next()) {
            powers.add(row.get().number("power", "W", _ -> true, "a number"));
        }
        return powers;
    }
}
