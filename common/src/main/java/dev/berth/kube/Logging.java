package dev.berth.kube;

import static java.util.Objects.requireNonNullElse;

import dev.berth.request.Text;
import java.util.List;

/** The log settings of the operator and the agent. */
public record Logging(String format, String level) {
    /** Reads {@code BERTH_LOG_FORMAT} and {@code BERTH_LOG_LEVEL}. A value that is not known is reported, and the default holds. */
    public static Logging fromEnvironment() {
        return new Logging(
                choice("BERTH_LOG_FORMAT", List.of("text", "json")),
                choice("BERTH_LOG_LEVEL", List.of("INFO", "DEBUG", "WARN", "ERROR")));
    }

    /** Must come before the first logger is made. The file is not named logback.xml, which would configure every program that has this jar. */
    public void apply() {
        System.getProperties().putIfAbsent("logback.configurationFile", "berth-logback.xml");
        System.setProperty("berth.log.format", format);
        System.setProperty("berth.log.level", level);
    }

    private static String choice(String variable, List<String> choices) {
        String typed = requireNonNullElse(System.getenv(variable), choices.getFirst());
        return choices.stream()
                .filter(typed.strip()::equalsIgnoreCase)
                .findFirst()
                .orElseGet(() -> {
                    System.err.println(variable + ": " + Text.quote(typed) + " is not one of " + choices + "; using "
                            + choices.getFirst());
                    return choices.getFirst();
                });
    }
}
