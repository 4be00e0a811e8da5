package dev.berth.agent.cap;

import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.agent.host.AtomicFiles;
import dev.berth.api.Conditions;
import dev.berth.api.GpuNodeStatus;
import dev.berth.request.Text;
import io.fabric8.kubernetes.api.model.Condition;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Has the cap proven once for each version of the driver and of the library, on a GPU that holds no grant. A proof that
 * passed is stored, so that an agent which restarts on a busy node need not wait for an idle GPU.
 */
public final class CapProver {
    private static final Logger LOG = LoggerFactory.getLogger(CapProver.class);
    private static final Duration RETRY = Duration.ofMinutes(10);

    private record Trial(String uuid, CompletableFuture<CapProof> result) {}

    private final Path library;
    private final Function<String, CapProof> check;
    private final Runnable onChange;
    private String driverVersion = "";
    private Optional<CapProof> proof = Optional.empty();
    private Optional<Trial> trial = Optional.empty();
    private Duration retryAt = Duration.ZERO;

    /** {@code library} is in a folder of its own, in which the proofs are stored. */
    public CapProver(Path library, Function<String, CapProof> check, Runnable onChange) {
        this.library = library;
        this.check = check;
        this.onChange = onChange;
    }

    /** Copies the library to the host. Each version has its own folder, because running pods keep an older one. */
    public static Path install(Path source, Path stateDir) throws IOException {
        byte[] content = Files.readAllBytes(source);
        Path library = stateDir.resolve("cap", UUID.nameUUIDFromBytes(content).toString(), CapCheck.LIBRARY);
        if (!Files.exists(library)) {
            AtomicFiles.write(library, content);
        }
        return library;
    }

    /** Starts a trial if one is due, and takes in the result of one that has ended. */
    public void update(GpuSnapshot snapshot, Predicate<GpuDevice> isIdle, Duration now) {
        trial.filter(each -> each.result.isDone()).ifPresent(ended -> finish(ended.result.join(), now));
        String version = snapshot.driverVersion().orElse(driverVersion);
        if (trial.isEmpty() && !version.equals(driverVersion)) {
            driverVersion = version;
            proof = readStored();
            retryAt = now;
        }
        if (trial.isEmpty() && contextMiB().isEmpty() && now.compareTo(retryAt) >= 0) {
            trial = snapshot.gpus().stream()
                    .filter(gpu -> gpu.measured() && isIdle.test(gpu))
                    .findFirst()
                    .map(gpu -> start(gpu.uuid()));
        }
    }

    /** The first trial holds up every GPU, so that no pod starts without the cap for the sake of a few seconds. */
    public boolean holdsUp(String uuid) {
        return trial.filter(each -> proof.isEmpty() || each.uuid.equals(uuid)).isPresent();
    }

    /** Returns what a bare context takes, if the cap is proven on the present driver. */
    public Optional<Long> contextMiB() {
        return proof.filter(each -> each.problem().isEmpty()).map(CapProof::contextMiB);
    }

    public Condition condition(List<Condition> previous, Instant now) {
        if (contextMiB().isPresent()) {
            return Conditions.next(
                    previous,
                    GpuNodeStatus.CAP_PROVEN,
                    true,
                    "Proven",
                    "The cap works on the driver " + driverVersion + ".",
                    now);
        }
        String why = proof.flatMap(CapProof::problem).orElse("The cap is tried as soon as a GPU is idle.");
        return Conditions.next(
                previous,
                GpuNodeStatus.CAP_PROVEN,
                false,
                proof.isPresent() ? "CheckFailed" : "NotChecked",
                "Only the watchdog holds new pods to their grants. " + Text.line(why, 500),
                now);
    }

    private Trial start(String uuid) {
        CompletableFuture<CapProof> result = CompletableFuture.supplyAsync(
                        () -> check.apply(uuid),
                        task -> Thread.ofPlatform().name("cap-check").daemon().start(task))
                .exceptionally(error -> CapProof.failed(error.toString()));
        var _ = result.thenRun(onChange);
        return new Trial(uuid, result);
    }

    private void finish(CapProof result, Duration now) {
        trial = Optional.empty();
        proof = Optional.of(result);
        retryAt = now.plus(RETRY);
        result.problem().ifPresent(problem -> LOG.warn("The cap does not work on this driver: {}", problem));
        try {
            if (result.problem().isEmpty()) {
                Files.writeString(storedProof(), Long.toString(result.contextMiB()));
            }
        } catch (IOException e) {
            LOG.warn("Cannot store the cap's proof, so the next agent repeats it: {}", e.toString());
        }
    }

    private Optional<CapProof> readStored() {
        try {
            return Optional.of(
                    new CapProof(Long.parseLong(Files.readString(storedProof())), Map.of(), Optional.empty()));
        } catch (IOException | NumberFormatException _) {
            return Optional.empty();
        }
    }

    private Path storedProof() {
        return library.resolveSibling("proven-on-" + driverVersion);
    }
}
