package dev.berth.agent.cpu;

import dev.berth.agent.host.Journal;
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

/** Boosts pods through {@code cpu.weight}. A pod's original weight stays in the journal until it has been restored. */
final class CgroupWeights {
    private static final String SETTING = "cpu.weight";

    private final Journal journal;
    private final Function<String, Optional<Path>> cgroups;

    /**
     * The weights that this agent has written, by pod UID. Any other value comes from the kubelet, which writes one
     * when it resizes a pod.
     */
    private final Map<String, Long> written = new HashMap<>();

    CgroupWeights(Journal journal, Function<String, Optional<Path>> cgroups) {
        this.journal = journal;
        this.cgroups = cgroups;
    }

    /**
     * Raises these pods' weights, and restores those of all other pods in the journal. A failure for one pod does not
     * stop the others.
     *
     * @return the first error
     */
    Optional<String> apply(List<CpuBoost> boosts) {
        Map<String, Optional<CpuBoost>> wanted = new TreeMap<>();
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

    private void set(String uid, Optional<CpuBoost> boost) throws IOException {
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

    private void set(String uid, Path file, Optional<CpuBoost> boost) throws IOException {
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
