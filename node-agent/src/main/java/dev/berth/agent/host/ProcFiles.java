package dev.berth.agent.host;

import dev.berth.request.CheckpointSignal;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** Reads the host's {@code /proc}. A process can end at any moment, so a file that cannot be read is no error. */
public final class ProcFiles implements HostProcesses {
    private final Signals signals = new Signals();
    private final Path root;

    public ProcFiles(Path root) {
        this.root = root;
    }

    public String bootId() throws IOException {
        Path file = root.resolve("sys/kernel/random/boot_id");
        return read(file)
                .map(String::strip)
                .filter(id -> !id.isEmpty())
                .orElseThrow(() -> new IOException("cannot read " + file + "; --proc-root must name the host's /proc"));
    }

    @Override
    public Optional<ProcessStat> stat(long pid) {
        return read(pid, "stat").flatMap(ProcessStat::parse);
    }

    @Override
    public Optional<PodCgroup> cgroup(long pid) {
        return read(pid, "cgroup").flatMap(PodCgroup::parse);
    }

    @Override
    public boolean catches(long pid, CheckpointSignal signal) {
        return read(pid, "status")
                .map(CaughtSignals::parse)
                .filter(caught -> caught.contains(signal))
                .isPresent();
    }

    @Override
    public boolean signal(ProcessId process, String podUid, CheckpointSignal signal) throws IOException {
        return signals.send(
                process.pid(), signal, () -> catches(process.pid(), signal) && isRunningIn(process, podUid));
    }

    /** The start time is read last, so that it also proves that the cgroup belonged to this process. */
    private boolean isRunningIn(ProcessId process, String podUid) {
        return cgroup(process.pid())
                        .filter(cgroup -> cgroup.podUid().equals(podUid))
                        .isPresent()
                && isRunning(process);
    }

    private Optional<String> read(long pid, String name) {
        return read(root.resolve(Long.toString(pid), name));
    }

    private static Optional<String> read(Path file) {
        try {
            // Files.readString would throw on a process name that is not UTF-8.
            return Optional.of(new String(Files.readAllBytes(file), StandardCharsets.UTF_8));
        } catch (IOException e) {
            return Optional.empty();
        }
    }
}
