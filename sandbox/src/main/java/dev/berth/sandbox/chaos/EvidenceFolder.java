package dev.berth.sandbox.chaos;

import dev.berth.sandbox.home.Disk;
import dev.berth.sandbox.home.SandboxDir;
import java.nio.file.Path;
import java.util.List;

/** The folder of a run's evidence. */
final class EvidenceFolder {
    private final Path folder;
    private final Path records;
    private final Path states;

    EvidenceFolder(SandboxDir dir) {
        folder = dir.logs().resolve("chaos");
        records = Disk.folder(folder.resolve("records"));
        states = Disk.folder(folder.resolve("states"));
    }

    Path folder() {
        return folder;
    }

    Path record(String name) {
        return records.resolve(name);
    }

    Path state(String name) {
        return states.resolve(name);
    }

    List<ProcessRecord> runs() {
        return Disk.list(records).stream()
                .flatMap(file -> ProcessRecord.parse(file.getFileName().toString(), Disk.read(file)).stream())
                .toList();
    }
}
