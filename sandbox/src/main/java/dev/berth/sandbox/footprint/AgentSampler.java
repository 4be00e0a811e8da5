package dev.berth.sandbox.footprint;

import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.cluster.AuditLog;
import dev.berth.sandbox.home.SandboxDir;
import dev.berth.sandbox.process.Daemon;
import dev.berth.sandbox.process.ProcessSample;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** Samples the first node's agent each second, and scrapes it as Prometheus would. */
final class AgentSampler implements AutoCloseable {
    private static final int SCRAPE_SECONDS = 15;

    private final HttpClient http =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final HttpRequest scrape;
    private final AuditLog audit;
    private final long pid;

    AgentSampler(SandboxDir dir, int metricsPort) {
        scrape = HttpRequest.newBuilder(URI.create("http://127.0.0.1:%s/metrics".formatted(metricsPort)))
                .timeout(Duration.ofSeconds(SCRAPE_SECONDS))
                .build();
        audit = new AuditLog(dir);
        pid = new Daemon(dir, "agent-" + dir.nodes().getFirst().name())
                .process()
                .orElseThrow()
                .pid();
    }

    MeasuredPeriod watch(int seconds) throws IOException, InterruptedException {
        return watch(seconds, seconds, () -> {});
    }

    /** Runs {@code action} at the start, and then at each {@code periodSeconds}. */
    MeasuredPeriod watch(int seconds, int periodSeconds, Runnable action) throws IOException, InterruptedException {
        List<ProcessSample> samples = new ArrayList<>(List.of(ProcessSample.of(pid)));
        Instant start = samples.getFirst().at();
        for (int second = 0; second < seconds; second++) {
            if (second % SCRAPE_SECONDS == 0) {
                scrape();
            }
            if (second % periodSeconds == 0) {
                action.run();
            }
            Thread.sleep(Duration.between(Instant.now(), start.plusSeconds(second + 1L)));
            samples.add(ProcessSample.of(pid));
        }
        return new MeasuredPeriod(
                samples, audit.between(start, samples.getLast().at()));
    }

    @Override
    public void close() {
        http.close();
    }

    private void scrape() throws IOException, InterruptedException {
        HttpResponse<String> answer = http.send(scrape, HttpResponse.BodyHandlers.ofString());
        if (!answer.body().contains("berth_pod_memory_used_bytes")) {
            throw new SandboxException("the agent's metrics name no pod; it answered " + answer.statusCode());
        }
    }
}
