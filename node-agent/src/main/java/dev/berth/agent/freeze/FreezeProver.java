package dev.berth.agent.freeze;

import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.request.Text;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;

/** Has freezing proven once for each version of the driver, on a GPU that holds no grant. */
public final class FreezeProver {
    private static final int FIRST_DRIVER = 570;
    private static final Duration RETRY = Duration.ofMinutes(30);

    /** What the node's condition says of the proof. */
    public record Status(boolean proven, String reason, String message) {}

    private record Trial(String uuid, CompletableFuture<Optional<String>> problem) {}

    private final FreezeHost host;
    private String driverVersion = "";
    private boolean proven;
    private Optional<String> problem = Optional.empty();
    private Optional<Trial> trial = Optional.empty();
    private Duration retryAt = Duration.ZERO;

    FreezeProver(FreezeHost host) {
        this.host = host;
    }

    void update(GpuSnapshot snapshot, Predicate<GpuDevice> isIdle, Duration now) {
        trial.filter(each -> each.problem.isDone()).ifPresent(ended -> {
            trial = Optional.empty();
            problem = ended.problem.join();
            proven = problem.isEmpty();
            retryAt = now.plus(RETRY);
        });
        String version = snapshot.driverVersion().orElse(driverVersion);
        if (trial.isEmpty() && !version.equals(driverVersion)) {
            driverVersion = version;
            proven = host.wasProven(version);
            problem = Optional.empty();
            retryAt = now;
        }
        if (trial.isEmpty() && !proven && findOldDriver(driverVersion).isEmpty() && now.compareTo(retryAt) >= 0) {
            trial = snapshot.gpus().stream()
                    .filter(gpu -> gpu.measured() && isIdle.test(gpu))
                    .findFirst()
                    .map(gpu -> new Trial(gpu.uuid(), host.prove(gpu.uuid(), driverVersion)));
        }
    }

    boolean holdsUp(String uuid) {
        return trial.filter(each -> each.uuid.equals(uuid)).isPresent();
    }

    /** Returns why this node freezes no pod. */
    Optional<String> obstacle() {
        return proven
                ? Optional.empty()
                : findOldDriver(driverVersion)
                        .or(() -> problem.map(text -> "The node's trial of freezing failed: " + Text.line(text, 500)))
                        .or(() -> Optional.of("The node tries freezing as soon as one of its GPUs is idle."));
    }

    Status status() {
        String reason;
        if (proven) {
            reason = "Proven";
        } else if (findOldDriver(driverVersion).isPresent()) {
            reason = "DriverTooOld";
        } else {
            reason = problem.isPresent() ? "CheckFailed" : "NotChecked";
        }
        return new Status(proven, reason, obstacle().orElse("Freezing works on the driver " + driverVersion + "."));
    }

    /** Returns a sentence if this version of the driver cannot freeze. */
    public static Optional<String> findOldDriver(String version) {
        String major = version.replaceFirst("\\D.*", "");
        return Optional.of("Freezing needs the driver %s or later, and this is %s.".formatted(FIRST_DRIVER, version))
                .filter(_ -> major.matches("\\d{1,9}") && Integer.parseInt(major) < FIRST_DRIVER);
    }
}
