package dev.berth.agent.scheduling;

import dev.berth.agent.boost.Boost;
import dev.berth.agent.journal.Journal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.function.Function;

/** Boosts pods through {@code cpu.weight}. The value found is in the journal for as long as another is in force. */
final class Weights {
    private static final String SETTING = "cpu.weight";

    private final Journal journal;
    private final Function<String, Optional<Path>> cgroups;

    /** By pod UID. Any other value in the file is the kubelet's, which writes it when a pod is resized. */
    private final Map<String, Long> written = new HashMap<>();

    Weights(Journal journal, Function<String, Optional<Path>> cgroups) {
        this.journal = journal;
        this.cgroups = cgroups;
    }

    /**
     * Raises these pods, and puts back every other that the journal names, whichever agent wrote it. One pod's failure
     * does not stop the rest.
     *
     * @return what went wrong first
     */
    Optional<String> apply(List<Boost> boosts) {
        Map<String, Optional<Boost>> wanted = new TreeMap<>();
        try {
            journal.entries().stream()
                    .filter(entry -> entry.setting().equals(SETTING))
                    .forEach(entry -> wanted.put(entry.target(), Optional.empty()));
        } catch (IOException e) {
            return boosts.isEmpty() ? Optional.empty() : Optional.of(String.valueOf(e.getMessage()));
        }
        boosts.stream()
                .filter(boost -> boost.factor() > 1)
                .forEach(boost -> wanted.put(boost.podUid(), Optional.of(boost)));
        List<String> problems = new ArrayList<>();
        wanted.forEach((uid, boost) -> {
            try {
                set(uid, boost);
            } catch (IOException | NumberFormatException e) {
                problems.add("The cpu.weight of the pod " + uid + " could not be set: " + e);
            }
        });
        return problems.stream().findFirst();
    }

    private void set(String uid, Optional<Boost> boost) throws IOException {
        Optional<Path> folder = cgroups.apply(uid);
        try {
            if (folder.isPresent()) {
                set(uid, folder.get().resolve(SETTING), boost);
                return;
            }
        } catch (NoSuchFileException e) {
            if (Files.isDirectory(folder.orElseThrow())) {
                throw e;
            }
        }
        forget(uid);
    }

    private void set(String uid, Path file, Optional<Boost> boost) throws IOException {
        long current = Long.parseLong(Files.readString(file).strip());
        if (written.getOrDefault(uid, current) != current) {
            forget(uid);
        }
        long found = journal.find(SETTING, uid)
                .map(entry -> entry.found().orElse(current))
                .orElse(current);
        long due = boost.map(raise -> raise.weight(found)).orElse(found);
        if (due != found) {
            journal.record(new Journal.Entry(SETTING, uid, OptionalLong.of(found)));
        }
        if (due != current) {
            Files.writeString(file, due + "\n", StandardOpenOption.WRITE, StandardOpenOption.TRUNCATE_EXISTING);
        }
        if (due == found) {
            forget(uid);
        } else {
            written.put(uid, due);
        }
    }

    private void forget(String uid) throws IOException {
        Optional<Journal.Entry> entry = journal.find(SETTING, uid);
        if (entry.isPresent()) {
            journal.drop(entry.get());
        }
        written.remove(uid);
    }
}
