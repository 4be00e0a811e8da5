package dev.berth.kube;

import static java.util.Objects.requireNonNullElse;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.encoder.JsonEncoder;
import ch.qos.logback.classic.encoder.PatternLayoutEncoder;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.ConsoleAppender;
import ch.qos.logback.core.encoder.Encoder;
import dev.berth.request.Text;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The log settings of the operator and the agent. */
public record Logging(String format, String level) {
    /** Reads {@code BERTH_LOG_FORMAT} and {@code BERTH_LOG_LEVEL}. A value that is not known is reported, and the default holds. */
    public static Logging fromEnvironment() {
        return new Logging(
                choice("BERTH_LOG_FORMAT", List.of("text", "json")),
                choice("BERTH_LOG_LEVEL", List.of("INFO", "DEBUG", "WARN", "ERROR")));
    }

    /** Sets Logback up in code, because reading an XML configuration would keep some 500 more classes in memory. */
    public void apply() {
        LoggerContext context = (LoggerContext) LoggerFactory.getILoggerFactory();
        context.reset();
        Encoder<ILoggingEvent> encoder = format.equals("json") ? jsonEncoder() : textEncoder();
        encoder.setContext(context);
        encoder.start();
        ConsoleAppender<ILoggingEvent> appender = new ConsoleAppender<>();
        appender.setContext(context);
        appender.setTarget("System.err");
        appender.setEncoder(encoder);
        appender.start();
        context.getLogger(Logger.ROOT_LOGGER_NAME).addAppender(appender);
        context.getLogger(Logger.ROOT_LOGGER_NAME).setLevel(Level.WARN);
        context.getLogger("dev.berth").setLevel(Level.valueOf(level));
        context.getLogger("io.fabric8.kubernetes.client.informers.impl.cache.Reflector")
                .setLevel(Level.ERROR);
    }

    private static Encoder<ILoggingEvent> textEncoder() {
        PatternLayoutEncoder encoder = new PatternLayoutEncoder();
        encoder.setPattern("%d{\"yyyy-MM-dd'T'HH:mm:ss.SSSXXX\", UTC} %-5level %logger{0} %msg%n");
        return encoder;
    }

    private static Encoder<ILoggingEvent> jsonEncoder() {
        JsonEncoder encoder = new JsonEncoder();
        encoder.setWithFormattedMessage(true);
        encoder.setWithMessage(false);
        encoder.setWithArguments(false);
        encoder.setWithContext(false);
        encoder.setWithSequenceNumber(false);
        encoder.setWithNanoseconds(false);
        encoder.setWithMDC(false);
        return encoder;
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
