package dev.berth.agent.kube;

import static java.util.Objects.requireNonNullElse;

import dev.berth.request.Text;

/** Puts a failed request into one line of the log. */
final class RequestFailures {
    private static final int LENGTH = 400;

    private RequestFailures() {}

    static String line(Throwable failure) {
        Throwable root = failure;
        while (root.getCause() != null) {
            root = root.getCause();
        }
        return Text.line(requireNonNullElse(root.getMessage(), root.getClass().getSimpleName()), LENGTH);
    }
}
