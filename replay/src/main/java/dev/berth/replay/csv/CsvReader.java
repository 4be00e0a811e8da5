package dev.berth.replay.csv;

import static java.util.Objects.requireNonNullElse;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.io.StringReader;
import java.io.UncheckedIOException;
import java.nio.charset.Charset;
import java.nio.charset.CodingErrorAction;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.csv.CSVException;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;
import org.apache.commons.io.ByteOrderMark;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.input.BOMInputStream;
import org.apache.commons.io.input.ProxyReader;

/** Reads a CSV file row by row, in constant memory. The caller closes the stream. */
public final class CsvReader {
    /** The comma is last, so that in a file of one column it is a decimal mark. */
    private static final List<Character> DELIMITERS = List.of(';', '\t', '|', ',');

    private static final int MOST_TITLE_ROWS = 20;
    private static final int PREVIEW_CHARS = 32_768;
    private static final int LONGEST_ROW_CHARS = 1 << 20;

    /** Files that were joined have byte-order marks in the middle. */
    private static final Pattern SPACE = Pattern.compile("[\\s\\h\\uFEFF]+");

    /** A row that may be the header, when the file's first rows are split at this delimiter. */
    private record Candidate(char delimiter, int index, CsvHeader header, List<List<String>> preview) {}

    private final CsvHeader header;
    private final char delimiter;
    private final int headerIndex;
    private final NumberParser numbers;
    private final CSVParser parser;
    private final Iterator<CSVRecord> records;
    private long line;
    private long rowChars;

    private CsvReader(Reader text, Candidate found) throws IOException {
        this.header = found.header();
        this.delimiter = found.delimiter();
        this.headerIndex = found.index();
        this.numbers = NumberParser.of(
                delimiter,
                found.preview().stream().skip(headerIndex).flatMap(List::stream).toList());
        this.parser = format(delimiter).get().parse(new RowLimit(text));
        this.records = parser.iterator();
    }

    /**
     * Finds the header, which is the row near the top that has most of the known columns. It also gives the delimiter.
     *
     * @param known the {@linkplain Header names} of the columns that the caller reads
     * @return empty if no row has any of them
     */
    public static Optional<CsvReader> open(InputStream bytes, Set<String> known) throws IOException {
        Reader text = decode(bytes);
        char[] buffer = new char[PREVIEW_CHARS];
        text.mark(PREVIEW_CHARS + 1);
        String start = new String(buffer, 0, IOUtils.read(text, buffer));
        text.reset();
        List<Candidate> candidates = DELIMITERS.stream()
                .flatMap(delimiter -> candidates(start, delimiter))
                .filter(candidate -> candidate.header().count(known) > 0)
                .toList();
        Optional<Candidate> best = candidates.stream()
                .min(Comparator.comparingLong(candidate -> -candidate.header().count(known)));
        if (best.isEmpty()) {
            if (start.indexOf('\0') >= 0) {
                throw new CsvException(
                        "it is not UTF-8 text, nor UTF-16 with a byte-order mark. Save it as CSV in UTF-8");
            }
            return Optional.empty();
        }
        requireOneDelimiter(best.get(), candidates);
        return Optional.of(new CsvReader(text, best.get()));
    }

    public CsvHeader header() {
        return header;
    }

    /** Empty at the end. Blank rows, comments and repeats of the header are passed over. */
    public Optional<CsvRow> next() throws IOException {
        for (line = parser.getCurrentLineNumber() + 1; hasRecord(); line = parser.getCurrentLineNumber() + 1) {
            CSVRecord record = records.next();
            List<String> cells = cells(record);
            if (record.getRecordNumber() > headerIndex && holdsData(cells)) {
                requireNoExtraFields(cells);
                return Optional.of(new CsvRow(line, cells, header, numbers));
            }
        }
        return Optional.empty();
    }

    /** After an error, reads on to tell whether it was on the file's last line. No more rows can be read. */
    public boolean endsAtThisLine() throws IOException {
        try {
            return !hasRecord() && parser.getCurrentLineNumber() <= line;
        } catch (CsvException _) {
            return false;
        }
    }

    /** The line on which the latest row begins. */
    public long line() {
        return line;
    }

    private boolean hasRecord() throws IOException {
        rowChars = 0;
        try {
            return records.hasNext();
        } catch (UncheckedIOException e) {
            if (e.getCause() instanceof CSVException) {
                throw new CsvException(line, "a quotation mark is not closed");
            }
            throw e.getCause();
        }
    }

    private boolean holdsData(List<String> cells) {
        // A spreadsheet's #N/A begins as a comment does, but its row has all the fields.
        boolean comment = cells.getFirst().startsWith("# ")
                || (cells.getFirst().startsWith("#")
                        && cells.size() != header.headings().size());
        return !comment && !cells.equals(header.headings()) && !cells.stream().allMatch(String::isEmpty);
    }

    private void requireNoExtraFields(List<String> cells) {
        if (!cells.stream().skip(header.headings().size()).allMatch(String::isEmpty)) {
            throw new CsvException(
                    line,
                    "it has %s fields and the header has %s%s"
                            .formatted(
                                    cells.size(),
                                    header.headings().size(),
                                    delimiter == ','
                                            ? ". A comma inside a value, such as a decimal comma, needs quotes around the value or semicolons between the fields"
                                            : ""));
        }
    }

    private static void requireOneDelimiter(Candidate best, List<Candidate> candidates) {
        for (Candidate other : candidates) {
            if (other.index() == best.index()
                    && !other.header().names().equals(best.header().names())) {
                throw new CsvException(
                        "the header is ambiguous, because both '%s' and '%s' separate columns in it. Use only one"
                                .formatted(best.delimiter(), other.delimiter())
                                .replace("'\t'", "a tab"));
            }
        }
    }

    private static Reader decode(InputStream bytes) throws IOException {
        BOMInputStream content = BOMInputStream.builder()
                .setInputStream(bytes)
                .setByteOrderMarks(ByteOrderMark.UTF_8, ByteOrderMark.UTF_16LE, ByteOrderMark.UTF_16BE)
                .get();
        Charset charset = Charset.forName(requireNonNullElse(content.getBOMCharsetName(), "UTF-8"));
        return new BufferedReader(new InputStreamReader(
                content,
                charset.newDecoder().onMalformedInput(CodingErrorAction.REPLACE).replaceWith(" ")));
    }

    private static Stream<Candidate> candidates(String start, char delimiter) {
        List<List<String>> rows;
        // The preview may end inside a quoted value.
        try (CSVParser preview = format(delimiter).setLenientEof(true).get().parse(new StringReader(start))) {
            rows = preview.stream().map(CsvReader::cells).toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return IntStream.range(0, Math.min(rows.size(), MOST_TITLE_ROWS + 1))
                .mapToObj(index -> new Candidate(delimiter, index, new CsvHeader(rows.get(index)), rows));
    }

    private static CSVFormat.Builder format(char delimiter) {
        return CSVFormat.RFC4180
                .builder()
                .setDelimiter(delimiter)
                .setIgnoreSurroundingSpaces(true)
                .setTrailingData(true);
    }

    private static List<String> cells(CSVRecord record) {
        return record.stream()
                .map(cell -> SPACE.matcher(cell).replaceAll(" ").strip())
                .toList();
    }

    /** Stops a row that never ends from filling the memory. */
    private final class RowLimit extends ProxyReader {
        RowLimit(Reader text) {
            super(text);
        }

        @Override
        protected void afterRead(int chars) {
            rowChars += chars;
            if (rowChars > LONGEST_ROW_CHARS) {
                throw new CsvException(
                        line, "the row is longer than 1 MiB. Look for a quotation mark that is not closed");
            }
        }
    }
}
