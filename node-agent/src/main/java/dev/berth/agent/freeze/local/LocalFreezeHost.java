package dev.berth.agent.freeze.local;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.berth.agent.freeze.FreezeHost;
import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.host.AtomicFiles;
import dev.berth.agent.host.PodCgroups;
import dev.berth.agent.host.ProcessId;
import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Freezes the processes of the node that the agent runs on. The journal has one file for each pod. */
public final class LocalFreezeHost implements FreezeHost {
    private static final Logger LOG = LoggerFactory.getLogger(LocalFreezeHost.class);
    private static final ObjectMapper JSON =
            new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);

    record Stored(String bootId, JournalEntry entry) {}

    private final Path folder;
    private final String bootId;
    private final Supplier<FreezeCheck> tools;
    private final HostMemory memory;
    private final ThreadWaits threads;
    private final Runnable onChange;

    /** {@code tools} is asked each time, because the driver's files move when it is upgraded. */
    public LocalFreezeHost(
            Path stateDir,
            String bootId,
            Path procRoot,
            PodCgroups cgroups,
            Supplier<FreezeCheck> tools,
            Runnable onChange) {
        this.folder = stateDir.resolve("freeze");
        this.bootId = bootId;
        this.tools = tools;
        this.memory = new HostMemory(procRoot, cgroups);
        this.threads = new ThreadWaits(procRoot);
        this.onChange = onChange;
    }

    @Override
    public List<JournalEntry> loadJournal() {
        List<JournalEntry> entries = new ArrayList<>();
        for (File file :
                requireNonNullElse(folder.toFile().listFiles((_, name) -> name.endsWith(".json")), new File[0])) {
            try {
                Stored stored = JSON.readValue(file, Stored.class);
                if (bootId.equals(stored.bootId)) {
                    entries.add(requireNonNull(stored.entry));
                } else {
                    drop(stored.entry.grantId());
                }
            } catch (IOException | RuntimeException e) {
                LOG.warn("Cannot read {}, so its pod cannot be thawed: {}", file, e.toString());
            }
        }
        return entries;
    }

    /** The file matters only until a reboot, so it need not reach the disk. */
    @Override
    public void store(JournalEntry entry) throws IOException {
        AtomicFiles.write(fileOf(entry.grantId(), ".json"), JSON.writeValueAsBytes(new Stored(bootId, entry)));
    }

    @Override
    public void drop(String grantId) throws IOException {
        Files.deleteIfExists(fileOf(grantId, ".json"));
        Files.deleteIfExists(fileOf(grantId, ".lock"));
    }

    @Override
    public CompletableFuture<Outcome> start(
            Action action, String grantId, List<ProcessId> processes, Duration timeout) {
        List<Long> pids = processes.stream().map(ProcessId::pid).toList();
        return inBackground(
                () -> tools.get().program().run(action, fileOf(grantId, ".lock"), pids, timeout),
                error -> new Outcome(Map.of(), error.toString(), false, Duration.ZERO));
    }

    @Override
    public Optional<String> findMemoryShortage(
            String podUid, List<GpuProcess> processes, long growthMiB, long pendingMiB) {
        return memory.findShortage(podUid, processes, growthMiB, pendingMiB);
    }

    @Override
    public Set<String> waitsOf(ProcessId process) {
        return threads.of(process.pid());
    }

    @Override
    public boolean wasProven(String driverVersion) {
        return Files.exists(proofOf(driverVersion));
    }

    @Override
    public CompletableFuture<Optional<String>> prove(String uuid, String driverVersion) {
        return inBackground(
                () -> {
                    try {
                        Optional<String> problem = tools.get()
                                .run(uuid, Files.createDirectories(folder))
                                .problem();
                        if (problem.isEmpty()) {
                            Files.writeString(proofOf(driverVersion), "");
                        }
                        problem.ifPresent(text -> LOG.warn("Freezing does not work on this driver: {}", text));
                        return problem;
                    } catch (IOException e) {
                        return Optional.of(e.toString());
                    }
                },
                error -> Optional.of(error.toString()));
    }

    private <T> CompletableFuture<T> inBackground(Supplier<T> task, Function<Throwable, T> onError) {
        CompletableFuture<T> result = CompletableFuture.supplyAsync(
                        task,
                        work -> Thread.ofPlatform().name("freeze").daemon().start(work))
                .exceptionally(onError);
        var _ = result.thenRun(onChange);
        return result;
    }

    private Path proofOf(String driverVersion) {
        return folder.resolve("proven-on-" + driverVersion);
    }

    /** A grant's ID is text from the API server, so it is not used as a file's name. */
    private Path fileOf(String grantId, String suffix) {
        return folder.resolve(UUID.nameUUIDFromBytes(grantId.getBytes(StandardCharsets.UTF_8)) + suffix);
    }
}
