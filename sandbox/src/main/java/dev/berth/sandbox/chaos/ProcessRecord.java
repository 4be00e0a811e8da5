package dev.berth.sandbox.chaos;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The life of one process, as {@code berth-sim --record} wrote it.
 *
 * @param name of its task, or of the unmanaged process
 * @param lines the first is {@code start STEP POD GRANT_MIB GPUS}
 */
record ProcessRecord(String name, long pid, List<Line> lines) {
    static final int SIGUSR1 = 10;
    static final int SIGTERM = 15;

    record Line(long atNs, String word, List<String> fields) {
        long number(int field) {
            return Long.parseLong(fields.get(field));
        }
    }

    /** A last line that is still being written is left out. */
    static List<ProcessRecord> parse(String name, String text) {
        List<ProcessRecord> runs = new ArrayList<>();
        Map<Long, List<Line>> latest = new HashMap<>();
        text.substring(0, text.lastIndexOf('\n') + 1).lines().forEach(row -> {
            List<String> words = List.of(row.split(" "));
            long pid = Long.parseLong(words.get(1));
            Line line = new Line(Long.parseLong(words.get(0)), words.get(2), words.subList(3, words.size()));
            if (line.word().equals("start")) {
                runs.add(new ProcessRecord(name, pid, new ArrayList<>()));
                latest.put(pid, runs.getLast().lines());
            }
            requireNonNull(latest.get(pid)).add(line);
        });
        return runs;
    }

    long startNs() {
        return lines.getFirst().atNs();
    }

    /** SIGKILL leaves no line, so it may have lived for up to a step longer. */
    long lastNs() {
        return lines.getLast().atNs();
    }

    boolean livesAt(long ns) {
        return startNs() <= ns && ns <= lastNs();
    }

    /** A frozen process writes nothing, so it was frozen at some time between its last work and the line {@code thawed}. */
    boolean holdsGrantAt(long ns) {
        boolean frozen = lines.stream()
                .filter(line -> line.atNs() > ns && !line.word().equals("signal"))
                .findFirst()
                .filter(line -> line.word().equals("thawed"))
                .isPresent();
        return livesAt(ns) && !frozen;
    }

    /** The times at which it started, and at which it went on after a freeze. */
    Stream<Long> arrivalsNs() {
        return Stream.concat(Stream.of(startNs()), all("thawed").map(Line::atNs));
    }

    long firstStep() {
        return lines.getFirst().number(0);
    }

    long lastStep() {
        return all("step").mapToLong(line -> line.number(0)).max().orElse(firstStep());
    }

    String pod() {
        return lines.getFirst().fields().get(1);
    }

    /** What its container was told that it has on that GPU. */
    long grantMiB(String uuid) {
        Line start = lines.getFirst();
        return start.fields().get(3).contains(uuid) && !start.fields().get(2).equals("-") ? start.number(2) : 0;
    }

    Stream<Line> all(String word) {
        return lines.stream().filter(line -> line.word().equals(word));
    }

    boolean exitedWithZero() {
        return all("exit").anyMatch(line -> line.number(0) == 0);
    }

    Stream<Long> signalsNs(int signal) {
        return all("signal").filter(line -> line.number(0) == signal).map(Line::atNs);
    }

    Optional<Long> firstNsAfter(String word, long ns) {
        return all(word).map(Line::atNs).filter(atNs -> atNs > ns).findFirst();
    }

    boolean has(String word) {
        return all(word).findAny().isPresent();
    }
}
