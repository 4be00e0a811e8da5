package dev.berth.agent.replay;

import java.io.BufferedInputStream;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Reads a log row by row, in constant memory. */
final class LogReader {
    private static final int MOST_TITLE_LINES = 20;
    private static final int LONGEST_LINE = 65_536;

    private final BufferedReader text;
    private final boolean timed;
    private final Consumer<String> notes;
    private @Nullable Layout layout;
    private @Nullable String ahead;
    private long number;

    /** Unless {@code timed}, timestamps are not read. */
    LogReader(InputStream bytes, boolean timed, Consumer<String> notes) throws IOException {
        BufferedInputStream buffered = new BufferedInputStream(bytes);
        this.text = new BufferedReader(new InputStreamReader(buffered, charset(buffered)));
        this.timed = timed;
        this.notes = notes;
        this.ahead = line();
    }

    /** Empty at the end. */
    Optional<Row> next() throws IOException, LogException {
        while (ahead != null) {
            String line = ahead;
            number++;
            if (line.length() > LONGEST_LINE) {
                throw new LogException(number, "it is too long for a log of nvidia-smi");
            }
            ahead = line();
            Optional<Row> row = read(line);
            if (row.isPresent()) {
                return row;
            }
        }
        if (layout == null) {
            throw noHeader();
        }
        return Optional.empty();
    }

    private Optional<Row> read(String line) throws LogException {
        if (line.isBlank()) {
            return Optional.empty();
        }
        if (layout == null) {
            layout = Layout.ofHeader(line).orElse(null);
            if (layout == null && number > MOST_TITLE_LINES) {
                throw noHeader();
            }
            return Optional.empty();
        }
        try {
            return line.startsWith("#") && !line.startsWith("#N/A")
                    ? Optional.empty()
                    : layout.read(number, line, timed);
        } catch (LogException e) {
            if (ahead != null) {
                throw e;
            }
            notes.accept("line " + number + " is left out, as the last line and not whole");
            return Optional.empty();
        }
    }

    private @Nullable String line() throws IOException {
        StringBuilder line = new StringBuilder();
        int c = text.read();
        if (c < 0) {
            return null;
        }
        for (; c >= 0 && c != '\n' && c != '\r' && line.length() <= LONGEST_LINE; c = text.read()) {
            line.append((char) c);
        }
        text.mark(1);
        if (c == '\r' && text.read() != '\n') {
            text.reset();
        }
        return line.toString().replace("\uFEFF", "").replace("\u001a", "").replace('\uFFFD', ' ');
    }

    private static LogException noHeader() {
        return new LogException(
                1,
                "there is no header that names utilization.gpu or power.draw. Record the log with --format=csv, without noheader");
    }

    /** PowerShell and Excel write UTF-16. */
    private static Charset charset(BufferedInputStream bytes) throws IOException {
        bytes.mark(2);
        int first = bytes.read();
        int second = bytes.read();
        bytes.reset();
        if (first == 0xfe || first == 0) {
            return StandardCharsets.UTF_16BE;
        }
        return first == 0xff || second == 0 ? StandardCharsets.UTF_16LE : StandardCharsets.UTF_8;
    }
}
