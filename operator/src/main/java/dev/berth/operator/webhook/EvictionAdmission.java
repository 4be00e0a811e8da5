package dev.berth.operator.webhook;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.operator.eviction.EvictionInterceptor;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** Answers for evictions, so that a pod checkpoints before it is evicted. */
public final class EvictionAdmission {
    private static final int TOO_MANY_REQUESTS = 429;

    private final EvictionInterceptor interceptor;
    private final Executor loop;

    public EvictionAdmission(EvictionInterceptor interceptor, Executor loop) {
        this.interceptor = interceptor;
        this.loop = loop;
    }

    /** Clients of the eviction API know 429 from disruption budgets, and try again. */
    Review.Answer eviction(Review review) {
        JsonNode options = review.object().path("deleteOptions");
        if (review.dryRun() || !options.path("dryRun").isEmpty()) {
            return Review.Allow.AS_IS;
        }
        String name = review.object().at("/metadata/name").asText();
        Optional<String> uid =
                Optional.ofNullable(options.at("/preconditions/uid").textValue());
        return CompletableFuture.completedFuture(name)
                .thenComposeAsync(pod -> interceptor.review(review.namespace(), pod, uid), loop)
                .join()
                .<Review.Answer>map(why -> new Review.Deny(why, TOO_MANY_REQUESTS))
                .orElse(Review.Allow.AS_IS);
    }
}
