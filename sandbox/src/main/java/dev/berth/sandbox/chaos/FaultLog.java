package dev.berth.sandbox.chaos;

import dev.berth.sandbox.home.Disk;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.TreeMap;

/** Tells each fault as it comes, with the time of the daemons' logs and, on disk, that of the jobs' records too. */
final class FaultLog {
    private final Path file;
    private final Map<String, Integer> counts = new TreeMap<>();
    private final StringBuilder text = new StringBuilder();

    FaultLog(EvidenceFolder papers) {
        file = papers.folder().resolve("faults.log");
    }

    synchronized void fault(String kind, String detail) {
        counts.merge(kind, 1, Integer::sum);
        note(kind + ": " + detail);
    }

    synchronized void note(String what) {
        String line = Instant.now().truncatedTo(ChronoUnit.MILLIS) + "  " + what;
        System.err.println("[chaos] " + line);
        Disk.write(
                file,
                text.append(System.nanoTime())
                        .append(' ')
                        .append(line)
                        .append('\n')
                        .toString());
    }

    synchronized Map<String, Integer> counts() {
        return new TreeMap<>(counts);
    }
}
