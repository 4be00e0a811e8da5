package dev.berth.sandbox.kubelet;

import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.home.JsonFiles;
import io.fabric8.kubernetes.api.model.DeleteOptionsBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One pod's thread: it moves the pod's life on whenever something happens, and tells the API server. */
final class PodWorker implements Runnable {
    private static final Logger LOG = LoggerFactory.getLogger(PodWorker.class);
    private static final Duration RETRY = Duration.ofMillis(500);
    private static final Duration LOOK_FOR_END = Duration.ofMillis(50);

    /** Each request in flight takes a thread of the client's, so thousands of pods take turns. */
    private static final Semaphore REQUESTS = new Semaphore(32, true);

    private final KubernetesClient client;
    private final Semaphore news = new Semaphore(0);
    private final LocalRuntime runtime;
    private final PodLifecycle life;
    private volatile Pod pod;
    private volatile boolean gone;
    private @Nullable PodStatus reported;
    private boolean deleted;

    PodWorker(KubernetesClient client, Pod pod, Function<Runnable, LocalRuntime> runtimeThatWakes) {
        this.client = client;
        this.pod = pod;
        this.runtime = runtimeThatWakes.apply(news::release);
        this.life = new PodLifecycle(pod, runtime, Instant.now());
    }

    LocalRuntime runtime() {
        return runtime;
    }

    void update(Pod latest) {
        pod = latest;
        news.release();
    }

    void podIsGone() {
        gone = true;
        news.release();
    }

    @Override
    public void run() {
        try {
            while (!gone) {
                Optional<Instant> due = sync();
                long waitMs = due.map(
                                time -> Duration.between(Instant.now(), time).toMillis() + 1)
                        .orElse(Long.MAX_VALUE);
                if (news.tryAcquire(waitMs, TimeUnit.MILLISECONDS)) {
                    news.drainPermits();
                }
            }
            while (runtime.killsSlowly() && !life.isOver()) {
                life.abandon(Instant.now());
                Thread.sleep(LOOK_FOR_END);
            }
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        } finally {
            life.kill();
            runtime.remove();
            unprepareWhenPossible();
        }
    }

    /** A pod that was deleted by force still has its claim unprepared, once the plugin answers. */
    private void unprepareWhenPossible() {
        while (!Thread.currentThread().isInterrupted()) {
            try {
                runtime.unprepareClaims();
                return;
            } catch (SandboxException _) {
                LockSupport.parkNanos(RETRY.toNanos());
            }
        }
    }

    private Optional<Instant> sync() {
        Pod current = pod;
        try {
            life.advance(current, Instant.now());
            PodStatus status = life.status(Instant.now());
            if (!status.equals(reported)) {
                inTurn(() -> report(current, status));
                reported = status;
            }
            if (life.isOver()) {
                runtime.unprepareClaims();
            }
            if (life.isOver() && current.isMarkedForDeletion() && !deleted) {
                inTurn(() -> delete(current));
                deleted = true;
            }
            return life.nextDeadline();
        } catch (RuntimeException e) {
            // The pod is gone, and the watch is about to say so.
            if (e instanceof KubernetesClientException refusal
                    && refusal.getCode() == HttpURLConnection.HTTP_NOT_FOUND) {
                return Optional.empty();
            }
            LOG.warn("will try again: {} (cause: {})", e, String.valueOf(e.getCause()));
            return Optional.of(Instant.now().plus(RETRY));
        }
    }

    private static void inTurn(Runnable request) {
        REQUESTS.acquireUninterruptibly();
        try {
            request.run();
        } finally {
            REQUESTS.release();
        }
    }

    /** A strategic patch keeps other writers' conditions, and its UID keeps it off a new pod of the same name. */
    private void report(Pod current, PodStatus status) {
        String patch = JsonFiles.format(
                Map.of("metadata", Map.of("uid", current.getMetadata().getUid()), "status", status));
        client.pods().resource(current).subresource("status").patch(PatchContext.of(PatchType.STRATEGIC_MERGE), patch);
    }

    private void delete(Pod current) {
        String path = "/api/v1/namespaces/%s/pods/%s"
                .formatted(
                        current.getMetadata().getNamespace(),
                        current.getMetadata().getName());
        client.raw(
                path,
                "DELETE",
                new DeleteOptionsBuilder()
                        .withGracePeriodSeconds(0L)
                        .withNewPreconditions()
                        .withUid(current.getMetadata().getUid())
                        .endPreconditions()
                        .build());
    }
}
