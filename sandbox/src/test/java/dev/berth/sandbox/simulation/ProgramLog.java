package dev.berth.sandbox.simulation;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.spi.ThrowableProxyUtil;
import ch.qos.logback.core.AppenderBase;
import org.slf4j.LoggerFactory;

/** Moves the programs' log into the trace. An error, or an exception that a program caught and logged, fails the run. */
final class ProgramLog extends AppenderBase<ILoggingEvent> implements AutoCloseable {
    private final Logger logger = (Logger) LoggerFactory.getLogger("dev.berth");
    private final String thread = Thread.currentThread().getName();
    private final World world;

    private ProgramLog(World world) {
        this.world = world;
    }

    static ProgramLog capture(World world) {
        ProgramLog log = new ProgramLog(world);
        log.start();
        // A trace must not depend on how the JVM that runs it has configured its logging.
        log.logger.setLevel(Level.INFO);
        log.logger.addAppender(log);
        log.logger.setAdditive(false);
        return log;
    }

    @Override
    protected void append(ILoggingEvent event) {
        if (!event.getThreadName().equals(thread)) {
            return;
        }
        if (event.getLevel().equals(Level.ERROR) || event.getThrowableProxy() != null) {
            String stack = ThrowableProxyUtil.asString(event.getThrowableProxy());
            world.report(
                    Violation.Rule.ProgramError, event.getLoggerName(), event.getFormattedMessage() + "\n" + stack);
        } else {
            world.trace.add("log", event.getFormattedMessage());
        }
    }

    @Override
    public void close() {
        logger.detachAppender(this);
        logger.setAdditive(true);
    }
}
