package dev.berth.sandbox.process;

import dev.berth.sandbox.home.Disk;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** A living process, as {@code /proc/PID/stat} shows it. Times are in clock ticks. */
public record ProcStat(long pid, long parent, long session, long userTicks, long systemTicks, long startTicks) {
    /** Empty for a zombie, which holds nothing any more. */
    static Optional<ProcStat> parse(String line) {
        int nameEnd = line.lastIndexOf(") ");
        if (nameEnd < 0) {
            return Optional.empty();
        }
        String[] fields = line.substring(nameEnd + 2).split(" ", -1);
        if (fields[0].equals("Z") || fields[0].equals("X")) {
            return Optional.empty();
        }
        return Optional.of(new ProcStat(
                Long.parseLong(line.substring(0, line.indexOf(' '))),
                Long.parseLong(fields[1]),
                Long.parseLong(fields[3]),
                Long.parseLong(fields[11]) + Long.parseLong(fields[13]),
                Long.parseLong(fields[12]) + Long.parseLong(fields[14]),
                Long.parseLong(fields[19])));
    }

    public static Optional<ProcStat> of(long pid) {
        try {
            return parse(Files.readString(Path.of("/proc/" + pid + "/stat"), StandardCharsets.ISO_8859_1));
        } catch (IOException _) {
            return Optional.empty();
        }
    }

    public static List<ProcStat> all() {
        return pidsIn(Path.of("/proc")).stream()
                .flatMap(pid -> of(pid).stream())
                .toList();
    }

    public static List<Long> pidsIn(Path procRoot) {
        return Disk.list(procRoot).stream()
                .map(entry -> entry.getFileName().toString())
                .filter(name -> Character.isDigit(name.charAt(0)))
                .map(Long::valueOf)
                .toList();
    }
}
