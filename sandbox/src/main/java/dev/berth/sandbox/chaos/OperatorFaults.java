package dev.berth.sandbox.chaos;

import dev.berth.operator.app.LeaderElection;
import dev.berth.sandbox.cluster.Startup;
import dev.berth.sandbox.process.CommandResult;
import dev.berth.sandbox.process.Daemon;
import dev.berth.sandbox.process.ProcessTree;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.WebhookClientConfig;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Two replicas of the operator, and what befalls them. */
final class OperatorFaults implements AutoCloseable {
    static final String LEASE_FLAG = "--lease-duration=3s";

    private final RetryingClient api;
    private final FaultLog diary;
    private final HistoryRecorder recorder;
    private final Daemon first;
    private final Daemon second;
    private final ScheduledExecutorService restarts = Executors.newSingleThreadScheduledExecutor();
    private @Nullable Daemon keptDown;

    OperatorFaults(RetryingClient api, FaultLog diary, HistoryRecorder recorder) {
        this.api = api;
        this.diary = diary;
        this.recorder = recorder;
        first = new Daemon(api.dir(), "operator");
        second = new Daemon(api.dir(), "operator-2");
    }

    void addSecond() throws IOException {
        Startup startup = new Startup();
        startup.onFreePort(second, port -> {
            first.copyTo(second, port, List.of("--webhook-port=" + port));
            startup.start(second);
            startup.waitFor("the second operator", second, second::isListening);
        });
        var _ = restarts.scheduleWithFixedDelay(this::restartTheDead, 0, 500, TimeUnit.MILLISECONDS);
    }

    /** The kill comes last, so that a short run need not wait for a replica to start. */
    FaultSequence lane() {
        return new FaultSequence(Duration.ofSeconds(3), List.of(_ -> moveLeadership(), this::freeze, this::kill));
    }

    private void kill(Random random) throws InterruptedException {
        Daemon leader = leaderOfTwo();
        diary.fault("kill operator", leader.name());
        recorder.outageBegins(Outage.OPERATOR);
        keepDown(leader);
        leader.kill();
        sendWebhooksTo(other(leader));
        FaultSequence.linger(random);
        keepDown(null);
        recorder.outageEnds(Outage.OPERATOR);
    }

    /** Behind the leader's back, so that for a moment both may lead. */
    private void moveLeadership() {
        Daemon heir = other(leaderOfTwo());
        diary.fault("move leadership", "to " + heir.name());
        recorder.outageBegins(Outage.OPERATOR);
        api.insist(
                "the Lease to move",
                () -> api.lease(LeaderElection.LEASE).edit(held -> {
                    held.getSpec().setHolderIdentity(identity(heir));
                    return held;
                }));
        recorder.outageEnds(Outage.OPERATOR);
    }

    private void freeze(Random random) throws InterruptedException {
        Daemon leader = leaderOfTwo();
        diary.fault("freeze leader", leader.name());
        recorder.outageBegins(Outage.OPERATOR);
        signal(leader, "STOP");
        sendWebhooksTo(other(leader));
        awaitLeader(other(leader));
        recorder.outageEnds(Outage.OPERATOR);
        FaultSequence.linger(random);
        signal(leader, "CONT");
        diary.note(leader.name() + " thaws");
    }

    /** Stands in for the kubelet, which starts a replica again after it has ended. */
    private synchronized void restartTheDead() {
        for (Daemon replica : List.of(first, second)) {
            if (!replica.equals(keptDown) && !replica.isRunning()) {
                replica.start();
                diary.note(replica.name() + " starts");
            }
        }
    }

    private synchronized void keepDown(@Nullable Daemon replica) {
        keptDown = replica;
    }

    private void awaitServing(Daemon replica) {
        new Startup().waitFor(replica.name() + " to serve", replica, replica::isListening);
    }

    @Override
    public void close() {
        restarts.close();
    }

    private Daemon leaderOfTwo() {
        List.of(first, second).forEach(this::awaitServing);
        return api.insist("the operators' Lease", () -> leads(first) ? first : second);
    }

    private void awaitLeader(Daemon replica) {
        new Startup().waitFor(replica.name() + " to lead", replica, () -> leads(replica));
    }

    private boolean leads(Daemon replica) {
        return api.leaseSpec(LeaderElection.LEASE)
                .filter(lease -> identity(replica).equals(lease.getHolderIdentity()))
                .isPresent();
    }

    private static String identity(Daemon replica) {
        return "localhost_" + port(replica);
    }

    /** Stands in for the Service, which would drop the replica that does not answer. */
    private void sendWebhooksTo(Daemon replica) {
        var hooks = api.client().admissionRegistration().v1();
        api.insist("the webhooks to move", () -> {
            for (var config : hooks.mutatingWebhookConfigurations().list().getItems()) {
                config.getWebhooks().forEach(hook -> aim(hook.getClientConfig(), replica));
                api.client().resource(config).update();
            }
            for (var config : hooks.validatingWebhookConfigurations().list().getItems()) {
                config.getWebhooks().forEach(hook -> aim(hook.getClientConfig(), replica));
                api.client().resource(config).update();
            }
            return true;
        });
    }

    private static void aim(WebhookClientConfig hook, Daemon replica) {
        hook.setUrl(hook.getUrl().replaceFirst(":\\d+/", ":" + port(replica) + "/"));
    }

    private Daemon other(Daemon replica) {
        return replica.equals(first) ? second : first;
    }

    private static int port(Daemon replica) {
        return replica.port().orElseThrow();
    }

    private static void signal(Daemon replica, String name) {
        replica.process()
                .filter(ProcessTree::rootLives)
                .ifPresent(process -> CommandResult.of(List.of("sh", "-c", "kill -" + name + " " + process.pid()))
                        .orThrow());
    }
}
