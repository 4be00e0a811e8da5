package dev.berth.operator.app;

import dev.berth.operator.autoscaling.Autoscaler;
import dev.berth.operator.autoscaling.AutoscalerDetector;
import dev.berth.operator.autoscaling.AutoscalingConfig;
import dev.berth.operator.autoscaling.AutoscalingController;
import dev.berth.operator.binding.OperatorContext;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Times the leader's passes of the {@link AutoscalingController}, which run on the event loop. */
final class AutoscalingLoop {
    private static final Logger LOG = LoggerFactory.getLogger(AutoscalingLoop.class);
    private static final Duration STEP = Duration.ofSeconds(2);
    private static final Duration DETECT_INTERVAL = Duration.ofMinutes(1);

    private final EventLoop loop;
    private final OperatorContext context;
    private final AutoscalingConfig config;
    private final BooleanSupplier leading;
    private final Supplier<Autoscaler> choice;
    private @Nullable AutoscalingController controller;
    private Autoscaler autoscaler = Autoscaler.NONE;
    private Instant detectAt = Instant.MIN;

    /** If no autoscaler is stated, the loop looks for one. */
    AutoscalingLoop(
            EventLoop loop,
            OperatorContext context,
            AutoscalingConfig config,
            Optional<Autoscaler> stated,
            BooleanSupplier leading) {
        this.loop = loop;
        this.context = context;
        this.config = config;
        this.leading = leading;
        AutoscalerDetector detector = new AutoscalerDetector(context.api());
        this.choice = () -> stated.orElseGet(() -> detector.detect().join());
    }

    void start() {
        Thread.ofVirtual().name("autoscaling").start(() -> {
            while (true) {
                LockSupport.parkNanos(STEP.toNanos());
                try {
                    step();
                } catch (RuntimeException e) {
                    LOG.warn("Cannot work with the cluster's autoscaler, and will try again: {}", e.toString());
                }
            }
        });
    }

    /** With no autoscaler there is one pass a minute, which removes what an earlier one may have left. */
    private void step() {
        Instant now = context.clock().instant();
        if (!leading.getAsBoolean()) {
            controller = null;
            detectAt = Instant.MIN;
            return;
        }
        if (!now.isBefore(detectAt)) {
            detectAt = now.plus(DETECT_INTERVAL);
            Autoscaler found = choice.get();
            if (found != autoscaler) {
                LOG.info("The cluster's autoscaler is {}", found);
            }
            autoscaler = found;
        } else if (autoscaler == Autoscaler.NONE) {
            return;
        }
        if (controller == null) {
            controller = new AutoscalingController(
                    context.cache(), context.api(), context.events(), config, context.clock());
        }
        AutoscalingController current = controller;
        loop.ask(controllers -> current.reconcile(autoscaler, controllers.scheduler()))
                .ifPresent(CompletableFuture::join);
    }
}
