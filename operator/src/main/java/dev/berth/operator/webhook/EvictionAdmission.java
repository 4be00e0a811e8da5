package dev.berth.operator.webhook;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.operator.eviction.EvictionInterceptor;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.LockSupport;

/** Answers for evictions and deletions, so that a pod checkpoints before it gets SIGTERM. */
public final class EvictionAdmission {
    private static final int TOO_MANY_REQUESTS = 429;

    /** The API server waits at most 30 s. It may call twice for one deletion, so the time runs from the stored request. */
    private static final Duration LONGEST_HOLD = Duration.ofSeconds(28);

    private static final int ATTEMPTS = 10;
    private static final Duration POLL = Duration.ofMillis(50);

    private final EvictionInterceptor interceptor;
    private final Executor loop;

    public EvictionAdmission(EvictionInterceptor interceptor, Executor loop) {
        this.interceptor = interceptor;
        this.loop = loop;
    }

    /** Clients of the eviction API know 429 from disruption budgets, and try again. */
    WebhookRequest.Answer eviction(WebhookRequest review) {
        JsonNode options = review.object().path("deleteOptions");
        if (review.dryRun()
                || !options.path("dryRun").isEmpty()
                || options.path("gracePeriodSeconds").asLong(1) == 0) {
            return WebhookRequest.Allow.AS_IS;
        }
        String name = review.object().at("/metadata/name").asText();
        Optional<String> uid =
                Optional.ofNullable(options.at("/preconditions/uid").textValue());
        return CompletableFuture.completedFuture(name)
                .thenComposeAsync(pod -> interceptor.review(review.namespace(), pod, uid), loop)
                .join()
                .<WebhookRequest.Answer>map(why -> new WebhookRequest.Deny(why, TOO_MANY_REQUESTS))
                .orElse(WebhookRequest.Allow.AS_IS);
    }

    /** Holds back the deletion of a pod that lacks Berth's preStop hook, until it has checkpointed. It never refuses. */
    WebhookRequest.Answer deletion(WebhookRequest review) {
        if (review.dryRun()) {
            return WebhookRequest.Allow.AS_IS;
        }

        String uid = review.object().at("/metadata/uid").asText();
        // The deletion's caller may just have changed the pod, as the Job controller does, so a conflict is tried
        // again.
        for (int attempt = 0; attempt < ATTEMPTS && !requestCheckpoint(uid); attempt++) {
            LockSupport.parkNanos(POLL.toNanos());
        }
        while (interceptor.isSaving(uid, LONGEST_HOLD)) {
            LockSupport.parkNanos(POLL.toNanos());
        }
        return WebhookRequest.Allow.AS_IS;
    }

    private boolean requestCheckpoint(String podUid) {
        return CompletableFuture.completedFuture(podUid)
                .thenComposeAsync(uid -> interceptor.beforeDeletion(uid).handle((_, failure) -> failure == null), loop)
                .join();
    }
}
