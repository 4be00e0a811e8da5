package dev.berth.operator.app;

import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.extended.leaderelection.LeaderCallbacks;
import io.fabric8.kubernetes.client.extended.leaderelection.LeaderElectionConfigBuilder;
import io.fabric8.kubernetes.client.extended.leaderelection.resourcelock.LeaseLock;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Holds the leader's Lease, or waits for it. A replica that loses it pauses and does not exit, so an outage of the API server
 * costs no webhook and no cache. Safety does not depend on there being one leader, and two would only waste writes.
 */
public final class LeaderElection implements AutoCloseable {
    public static final String LEASE = "berth-operator";
    private static final Logger LOG = LoggerFactory.getLogger(LeaderElection.class);

    private final KubernetesClient client;
    private final LeaseLock lock;
    private final Duration leaseDuration;
    private final Thread runElections =
            Thread.ofPlatform().name("election").daemon().unstarted(this::runElections);
    private final Consumer<Boolean> onChange;
    private volatile boolean leading;

    /** A restarted process with the same {@code identity} takes its own Lease back at once. */
    public LeaderElection(
            KubernetesClient client,
            String namespace,
            String identity,
            Duration leaseDuration,
            Consumer<Boolean> onChange) {
        this.onChange = onChange;
        this.client = client;
        this.lock = new LeaseLock(namespace, LEASE, identity);
        this.leaseDuration = leaseDuration;
    }

    public void start() {
        runElections.start();
    }

    public boolean isLeading() {
        return leading;
    }

    private synchronized void await() throws InterruptedException {
        while (!leading) {
            wait();
        }
    }

    /** Threads that do their tasks only while this replica leads. */
    public ExecutorService threads(int count) {
        return new ThreadPoolExecutor(count, count, 0, TimeUnit.SECONDS, new LinkedBlockingQueue<>()) {
            @Override
            protected void beforeExecute(Thread thread, Runnable task) {
                try {
                    await();
                } catch (InterruptedException e) {
                    thread.interrupt();
                }
            }
        };
    }

    /** Gives the Lease up, so that another replica need not wait for it to lapse. */
    @Override
    public void close() {
        runElections.interrupt();
        try {
            runElections.join(leaseDuration.toMillis());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private synchronized void set(boolean leads) {
        if (leading != leads) {
            LOG.info(leads ? "This replica leads" : "This replica stands by");
            onChange.accept(leads);
        }
        leading = leads;
        notifyAll();
    }

    private void runElections() {
        while (!Thread.currentThread().isInterrupted()) {
            var elector = client.leaderElector()
                    .withConfig(new LeaderElectionConfigBuilder()
                            .withName(LEASE)
                            .withLock(lock)
                            .withLeaseDuration(leaseDuration)
                            .withRenewDeadline(leaseDuration.multipliedBy(2).dividedBy(3))
                            .withRetryPeriod(leaseDuration.dividedBy(7))
                            .withLeaderCallbacks(new LeaderCallbacks(() -> set(true), () -> set(false), _ -> {}))
                            .build())
                    .build();
            CompletableFuture<?> term = elector.start();
            try {
                term.get();
            } catch (ExecutionException e) {
                LOG.warn("The election failed, and begins again: {}", e.getMessage());
            } catch (InterruptedException e) {
                term.cancel(true);
                elector.release();
                Thread.currentThread().interrupt();
            }
            set(false);
        }
    }
}
