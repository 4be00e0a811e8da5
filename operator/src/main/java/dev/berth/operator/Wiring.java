package dev.berth.operator;

import dev.berth.api.Names;
import dev.berth.kube.EventPublisher;
import dev.berth.kube.StatusServer;
import dev.berth.operator.agents.AgentDaemonSet;
import dev.berth.operator.agents.AgentsReconciler;
import dev.berth.operator.cluster.Api;
import dev.berth.operator.cluster.ClusterCache;
import dev.berth.operator.cluster.GpuNodeWriter;
import dev.berth.operator.cluster.PodWriter;
import dev.berth.operator.cluster.Readers;
import dev.berth.operator.cluster.Seniority;
import dev.berth.operator.cluster.SlimStore;
import dev.berth.operator.grants.Memory;
import dev.berth.operator.grants.Rounds;
import dev.berth.operator.leader.Leadership;
import dev.berth.operator.loop.GrantLoop;
import dev.berth.operator.loop.Lull;
import dev.berth.operator.loop.Performer;
import dev.berth.operator.loop.Waits;
import dev.berth.operator.metrics.OperatorMetrics;
import dev.berth.operator.policy.PolicyReconciler;
import dev.berth.operator.state.NamespaceRecord;
import dev.berth.operator.tls.ServingKeys;
import dev.berth.operator.webhook.PodAdmission;
import dev.berth.operator.webhook.PriorityCaps;
import dev.berth.operator.webhook.ResourceAdmission;
import dev.berth.operator.webhook.WebhookServer;
import dev.berth.operator.workload.Mirrors;
import dev.berth.operator.workload.Sightings;
import dev.berth.operator.workload.WorkloadReconciler;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.javaoperatorsdk.operator.Operator;
import io.javaoperatorsdk.operator.processing.retry.GenericRetry;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.security.GeneralSecurityException;
import java.time.InstantSource;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes the operator's parts and starts them in order. */
final class Wiring {
    private static final Logger LOG = LoggerFactory.getLogger(Wiring.class);
    private static final int RECONCILER_THREADS = 8;

    private final KubernetesClient client;
    private final Settings settings;
    private final InstantSource clock;
    private final ClusterCache cache = new ClusterCache();
    private final Seniority seniority = new Seniority(cache);
    private final Waits waits = new Waits();
    private final Lull lull;
    private final Mirrors mirrors;
    private final Api api;
    private final PodWriter pods;
    private final Leadership leadership;

    Wiring(KubernetesClient client, Settings settings, InstantSource clock) {
        this.client = client;
        this.settings = settings;
        this.clock = clock;
        lull = new Lull(clock);
        mirrors = new Mirrors(client, cache, lull, clock);
        api = new Api(client);
        pods = new PodWriter(api, cache.pods());
        leadership = new Leadership(client, settings.namespace, settings.identity(), settings.leaseDuration);
    }

    /** Runs until the process ends. */
    void run() throws IOException, GeneralSecurityException, InterruptedException {
        cache.start(client, settings.namespace);
        try (EventPublisher events = new EventPublisher(client, "berth-operator", clock, lull::await);
                ServingKeys keys = ServingKeys.start(settings.certificates(client, clock));
                WebhookServer _ = webhook(keys)) {
            GrantLoop loop = loop(events);
            OperatorMetrics metrics = new OperatorMetrics(cache, waits, leadership::isLeading, keys::expiry, clock);
            leadership.start();
            Runtime.getRuntime().addShutdownHook(new Thread(leadership::close));
            startReconcilers(events);
            try (StatusServer _ = settings.metricsPort == null
                    ? null
                    : new StatusServer(
                            new InetSocketAddress(settings.metricsAddress, settings.metricsPort),
                            metrics::scrape,
                            () -> true,
                            loop::isTurning)) {
                LOG.info("Ready; the webhook listens on {}:{}", settings.webhookAddress, settings.webhookPort);
                leadership.await();
                mirrors.start();
                loop.run(leadership);
            }
        }
    }

    private WebhookServer webhook(ServingKeys keys) throws IOException, GeneralSecurityException {
        Function<String, Optional<NamespaceRecord>> fetch = name ->
                Optional.ofNullable(client.namespaces().withName(name).get()).map(Readers::namespace);
        PriorityCaps caps = new PriorityCaps(cache.namespaces()::named, fetch, settings.maxPriority);
        Predicate<String> adopts = name -> fetch.apply(name)
                .filter(namespace -> "true".equals(namespace.labels().get(Names.ADOPT_LABEL)))
                .isPresent();
        String operatorUser = "system:serviceaccount:" + settings.namespace + ":berth-operator";
        return new WebhookServer(
                new InetSocketAddress(settings.webhookAddress, settings.webhookPort),
                keys.context(),
                new PodAdmission(settings.injection(), caps, seniority::inheritedBy, adopts, operatorUser, clock),
                new ResourceAdmission(client.getKubernetesSerialization(), pods, caps, clock));
    }

    private GrantLoop loop(EventPublisher events) {
        Memory memory = new Memory();

        Performer performer = new Performer(
                pods, new GpuNodeWriter(api, cache.gpuNodes()), events, settings.injection(), memory, clock);
        Rounds rounds =
                new Rounds(memory, settings.limits(), () -> UUID.randomUUID().toString());
        return new GrantLoop(cache, rounds, performer, waits, lull, clock);
    }

    private void startReconcilers(EventPublisher events) {
        Operator reconcilers = new Operator(config ->
                config.withKubernetesClient(client).withExecutorService(leadership.threads(RECONCILER_THREADS)));
        reconcilers.register(
                new WorkloadReconciler(client, new Sightings(cache, waits, pods, mirrors), pods, events, clock),
                config -> config.withRetry(endlessly())
                        .withItemStore(new SlimStore<>())
                        .withInformerListLimit(500L));
        reconcilers.register(new PolicyReconciler(cache, events, clock), config -> config.withRetry(endlessly()));
        reconcilers.register(
                new AgentsReconciler(
                        new AgentDaemonSet(
                                settings.agentImage,
                                settings.gpuNodeLabels(),
                                settings.kubeletRoot,
                                settings.injection()),
                        settings.agentOptions,
                        events),
                config -> config.settingNamespace(settings.namespace).withRetry(endlessly()));
        reconcilers.start();
    }

    /** The default gives up after five tries, which an outage of the API server outlasts. */
    private static GenericRetry endlessly() {
        return new GenericRetry().withoutMaxAttempts().setInitialInterval(250).setMaxInterval(10_000);
    }
}
