package dev.berth.sandbox.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.sandbox.process.CommandResult;
import dev.berth.sandbox.process.Daemon;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.WebhookClientConfig;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.Base64;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManagerFactory;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Certificates, metrics, elections and large pods, on a sandbox with short leases. */
@IsolatedSuite
class OperationsIT {
    private static final Path HOME = Path.of(System.getProperty("berth.home"));
    private static final List<String> QUICK = List.of("--certificate-life=24s", "--lease-duration=4s");
    private static Sandbox sandbox;
    private static List<Integer> metricsPorts;
    private static KubernetesClient client;

    @BeforeAll
    static void up() throws IOException {
        try (ServerSocket one = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                ServerSocket other = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            metricsPorts = List.of(one.getLocalPort(), other.getLocalPort());
        }
        sandbox = Sandbox.up(Stream.concat(
                        QUICK.stream().map(flag -> "--operator-arg=" + flag),
                        Stream.of(
                                "--operator-arg=--metrics-port=" + metricsPorts.get(0),
                                "--agent-arg=--metrics-port=" + metricsPorts.get(1)))
                .toArray(String[]::new));
        client = sandbox.client();
    }

    @AfterAll
    static void down() {
        sandbox.close();
    }

    @Test
    void theCertificateIsRenewedWithNoFailedCallAndNoRestart() {
        try (Team team = team()) {
            Set<X509Certificate> served = new HashSet<>();
            String pod = "---\n" + Work.of("p", "1Gi", 0).as(Work.Kind.Pod).manifest(team.name());
            long operator = operatorPid();

            team.eventually(() -> {
                // The API server keeps its connection, so a new one is made too, trusting what the API server does.
                served.add(handshake(sandbox.webhook()));
                sandbox.apply(pod, "--dry-run=server").orThrow();
                assertThat(served).hasSize(2);
            });

            assertThat(operatorPid()).isEqualTo(operator);
        }
    }

    @Test
    void everyMetricThatTheChartNamesIsExportedAndAPodsSeriesGoWithIt() throws IOException {
        String chart = sandbox.helm(
                        "template",
                        HOME.resolve("share/chart").toString(),
                        "--set=monitoring.alerts=true,monitoring.dashboard=true,monitoring.podMonitor=true",
                        "--show-only=templates/monitoring.yaml")
                .orThrow();
        Set<String> named = Pattern.compile("berth_[a-z_]+")
                .matcher(chart)
                .results()
                .map(match -> match.group())
                .collect(Collectors.toSet());
        assertThat(named).hasSizeGreaterThan(15);
        try (Team team = team()) {
            sandbox.apply(
                            "---\n{apiVersion: berth.dev/v1, kind: GpuQueue, metadata: {name: lab}, spec: {namespaces: [%s], guarantee: 1, limit: 2}}"
                                    .formatted(team.name()))
                    .orThrow();
            String before = scrape();
            String victim = team.start(Work.of("low", "10Gi", 0).checkpointing());
            String pod = team.start(Work.of("high", "8Gi", 1));
            sandbox.fault("xid", "13");

            team.eventually(() -> {
                String text = scrape();
                assertThat(named)
                        .isSubsetOf(text.lines()
                                .map(line -> line.split("[{ ]", 2)[0])
                                .collect(Collectors.toSet()));
                assertThat(text)
                        .contains(
                                risen(before, "berth_preemptions_total", 1),
                                risen(before, "berth_admissions_total", 2),
                                "berth_queue_depth{reason=\"InsufficientVram\"} 1.0",
                                risen(before, "berth_checkpoints_total{outcome=\"acknowledged\"}", 1),
                                "berth_pod_memory_used_bytes{namespace=\"" + team.name() + "\",pod=\"" + pod
                                        + "\"} 8.589934592E9")
                        .contains("berth_gpuqueue_waiting_pods{parent=\"\",queue=\"lab\"} 1.0")
                        .doesNotContain(victim);
            });
            team.eventually(() -> assertThat(CliIT.berth(team, "queue").orThrow())
                    .containsPattern("lab +1 +" + team.name() + " +low")
                    .containsPattern("lab +- +0.55 +[\\d.]+ +1 +2 +1"));
            assertThat(CliIT.berth(team, "why", "low").orThrow()).contains("lab uses 0.55 GPUs");
            sandbox.kubectl("delete", "gpuqueue", "lab").orThrow();
        }
        ProcessBuilder dump = new ProcessBuilder(HOME.resolve("bin/berth-agent").toString(), "--dump-config");
        dump.environment()
                .putAll(Map.of(
                        "KUBECONFIG",
                        sandbox.dir().kubeconfig().toString(),
                        "NODE_NAME",
                        "node-0",
                        "BERTH_SYS_ROOT",
                        "/elsewhere"));
        assertThat(CommandResult.of(dump, "").orThrow())
                .contains("/elsewhere", "no PowerPolicy matches", "maxPodsPerGpu: 32");
    }

    @Test
    void leadershipMovesAwayAndBackDuringABurst() throws IOException {
        Process second = secondOperator();
        try (Team team = team()) {
            String first = leader();
            team.eventually(
                    () -> assertThat(Files.readString(sandbox.dir().logs().resolve("second.log")))
                            .contains("\"formattedMessage\":\"Ready;"));
            IntStream.range(0, 24)
                    .forEach(i -> team.submit(
                            Work.of("p" + i, "7Gi", 0).as(Work.Kind.Pod).flags("--steps", "3")));

            signal("-STOP");
            try {
                team.eventually(() -> assertThat(leader()).isNotEqualTo(first));
                long done = succeeded(team);
                team.eventually(() -> assertThat(succeeded(team)).isGreaterThan(done + 2));
            } finally {
                signal("-CONT");
            }
            second.destroy();

            team.eventually(() -> assertThat(leader()).isEqualTo(first));
            team.eventually(() -> assertThat(succeeded(team)).isEqualTo(24));
            assertThat(sandbox.smi().getFirst().peakUsedMiB()).isEqualTo(14 * 1024);
        } finally {
            second.destroyForcibly();
        }
    }

    @Test
    void theAgentStartsBesideMegabytePodsAndALargeTemplateRuns() {
        try (Team team = team()) {
            List<EnvVar> megabyte = IntStream.range(0, 10)
                    .mapToObj(i -> new EnvVar("V" + i, "x".repeat(100_000), null))
                    .toList();
            IntStream.range(0, 30)
                    .forEach(i -> sandbox.client()
                            .pods()
                            .inNamespace(team.name())
                            .resource(new PodBuilder()
                                    .withNewMetadata()
                                    .withName("large-" + i)
                                    .endMetadata()
                                    .withNewSpec()
                                    .withNodeName(team.node())
                                    .withTerminationGracePeriodSeconds(0L)
                                    .addNewContainer()
                                    .withName("main")
                                    .withImage("x")
                                    .withEnv(megabyte)
                                    .endContainer()
                                    .endSpec()
                                    .build())
                            .create());
            sandbox.kill("agent", "--node", team.node());
            sandbox.start("agent", "--node", team.node());

            team.start(Work.of("large", "1Gi", 0).container("env: [{name: V, value: " + "x".repeat(100_000) + "}]"));

            assertThat(team.pod(team.status("large").podName())
                            .getSpec()
                            .getContainers()
                            .getFirst()
                            .getEnv())
                    .anyMatch(variable -> variable.getName().equals("V")
                            && variable.getValue().length() == 100_000);
        }
    }

    /** Returns the line of a counter that has risen by this much since an earlier scrape. */
    private static String risen(String scraped, String series, int rise) {
        String line = scraped.lines()
                .filter(each -> each.startsWith(series + " "))
                .findFirst()
                .orElseThrow();
        return series + " " + (Double.parseDouble(line.substring(series.length() + 1)) + rise);
    }

    private static String scrape() throws IOException {
        StringBuilder text = new StringBuilder();
        for (int port : metricsPorts) {
            try (InputStream in =
                    URI.create("http://127.0.0.1:" + port + "/metrics").toURL().openStream()) {
                text.append(new String(in.readAllBytes(), StandardCharsets.UTF_8));
            }
        }
        return text.toString();
    }

    private static Team team() {
        return new Team(sandbox, List.of("node-0"), () -> {});
    }

    private static long succeeded(Team team) {
        return client.pods()
                .inNamespace(team.name())
                .withField("status.phase", "Succeeded")
                .list()
                .getItems()
                .size();
    }

    private static String leader() {
        return client.leases()
                .inNamespace("berth-system")
                .withName("berth-operator")
                .get()
                .getSpec()
                .getHolderIdentity();
    }

    private static long operatorPid() {
        return new Daemon(sandbox.dir(), "operator").process().orElseThrow().pid();
    }

    private static void signal(String signal) {
        CommandResult.of(List.of("sh", "-c", "kill " + signal + " " + operatorPid()))
                .orThrow();
    }

    private static Process secondOperator() throws IOException {
        ProcessBuilder command = new ProcessBuilder(
                HOME.resolve("bin/berth-operator").toString(),
                "--webhook-port=0",
                "--webhook-host=127.0.0.1",
                "--agent-image=example.invalid/berth-agent");
        command.command().addAll(QUICK);
        command.environment()
                .putAll(Map.of(
                        "KUBECONFIG",
                        sandbox.dir().secrets().resolve("operator.kubeconfig").toString(),
                        "BERTH_LOG_FORMAT",
                        "json"));
        return command.redirectErrorStream(true)
                .redirectOutput(sandbox.dir().logs().resolve("second.log").toFile())
                .start();
    }

    private static X509Certificate handshake(WebhookClientConfig webhook) throws IOException, GeneralSecurityException {
        KeyStore roots = KeyStore.getInstance("PKCS12");
        roots.load(null, null);
        for (var root : CertificateFactory.getInstance("X.509")
                .generateCertificates(
                        new ByteArrayInputStream(Base64.getDecoder().decode(webhook.getCaBundle())))) {
            roots.setCertificateEntry("root-" + roots.size(), root);
        }
        TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
        trust.init(roots);
        SSLContext tls = SSLContext.getInstance("TLS");
        tls.init(null, trust.getTrustManagers(), null);
        try (SSLSocket socket = (SSLSocket) tls.getSocketFactory()
                .createSocket("127.0.0.1", URI.create(webhook.getUrl()).getPort())) {
            socket.startHandshake();
            X509Certificate served = (X509Certificate) socket.getSession().getPeerCertificates()[0];
            served.checkValidity();
            return served;
        }
    }
}
