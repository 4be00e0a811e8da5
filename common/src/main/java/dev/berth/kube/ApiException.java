package dev.berth.kube;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import dev.berth.request.Text;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/** A request that the API server refused, or did not answer. */
public final class ApiException extends RuntimeException {
    private final int code;
    private final boolean disruptionBudget;

    /** {@code code} is 0 if there was no answer, and {@code status} is the Status object that the server sent. */
    public ApiException(int code, JsonNode status) {
        super(status.path("message").asText("the API server answered " + code), null, false, false);
        this.code = code;
        this.disruptionBudget = status.at("/details/causes")
                .valueStream()
                .anyMatch(cause -> cause.path("reason").asText().equals("DisruptionBudget"));
    }

    /** The same for an answer that is no Status object. */
    ApiException(int code, String message) {
        this(code, JsonNodeFactory.instance.objectNode().put("message", message));
    }

    /** The failure of a future. Anything but a failed request is thrown again. */
    public static ApiException of(Throwable failure) {
        Throwable cause = failure instanceof CompletionException ? failure.getCause() : failure;
        if (cause instanceof ApiException refusal) {
            return refusal;
        }
        throw new CompletionException(cause);
    }

    /** Turns the answer "not found" into an empty value. */
    public static <T> CompletableFuture<Optional<T>> unlessMissing(CompletableFuture<T> request) {
        return request.thenApply(Optional::of).exceptionally(failure -> {
            if (of(failure).code != 404) {
                throw of(failure);
            }
            return Optional.empty();
        });
    }

    public int code() {
        return code;
    }

    public String message() {
        return String.valueOf(getMessage());
    }

    /** The message, cut to one line of a log. */
    public String line() {
        return Text.line(message(), 400);
    }

    /** The object has changed, has gone or exists already. The watch will show the change. */
    public boolean isOutdated() {
        return code == 404 || code == 409;
    }

    /** The same request would be refused again. An overloaded or failing server is no refusal. */
    public boolean isRefusal() {
        return disruptionBudget || code == 400 || code == 403 || code == 413 || code == 422;
    }
}
