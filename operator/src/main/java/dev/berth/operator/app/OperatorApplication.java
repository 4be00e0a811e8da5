package dev.berth.operator.app;

import dev.berth.api.GpuQueue;
import dev.berth.api.Names;
import dev.berth.kube.EventPublisher;
import dev.berth.kube.RestClient;
import dev.berth.kube.StatusServer;
import dev.berth.operator.binding.AdmissionActivity;
import dev.berth.operator.binding.OperatorContext;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.NamespaceRecord;
import dev.berth.operator.cache.RecordReaders;
import dev.berth.operator.cache.UnreadFields;
import dev.berth.operator.client.HttpApiServer;
import dev.berth.operator.eviction.EvictionInterceptor;
import dev.berth.operator.eviction.RequestWriter;
import dev.berth.operator.node.AgentDaemonSet;
import dev.berth.operator.node.AgentsReconciler;
import dev.berth.operator.node.GpuInjection;
import dev.berth.operator.node.InjectionChoice;
import dev.berth.operator.node.PolicyReconciler;
import dev.berth.operator.placement.filter.Selector;
import dev.berth.operator.usage.store.ApiUsageStore;
import dev.berth.operator.webhook.EvictionAdmission;
import dev.berth.operator.webhook.PodAdmission;
import dev.berth.operator.webhook.PriorityCaps;
import dev.berth.operator.webhook.QueueAdmission;
import dev.berth.operator.webhook.ResourceAdmission;
import dev.berth.operator.webhook.WebhookServer;
import dev.berth.operator.webhook.tls.ServingKeys;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.javaoperatorsdk.operator.Operator;
import io.javaoperatorsdk.operator.processing.retry.GenericRetry;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Creates the operator's parts, connects them and starts them in order. */
final class OperatorApplication {
    private static final Logger LOG = LoggerFactory.getLogger(OperatorApplication.class);
    private static final int RECONCILER_THREADS = 2;

    /** One sender falls behind a busy API server, and events are then dropped. */
    private static final int EVENT_SENDERS = 8;

    private static final Duration STUCK_AFTER = Duration.ofMinutes(1);
    private static final Duration RETRY = Duration.ofSeconds(1);

    private final KubernetesClient client;
    private final RestClient rest;
    private final OperatorOptions options;
    private final InstantSource clock;
    private final ClusterCache cache = new ClusterCache();
    private final AdmissionActivity admissions = new AdmissionActivity();
    private final EventLoop loop;
    private final EventPublisher events;
    private final LeaderElection leadership;
    private volatile @Nullable ServingKeys keys;
    private volatile boolean ready;

    OperatorApplication(KubernetesClient client, OperatorOptions options, InstantSource clock) {
        this.client = client;
        this.options = options;
        this.clock = clock;
        loop = new EventLoop(clock, STUCK_AFTER);
        rest = new RestClient(client.getConfiguration(), UnreadFields.MIX_INS);
        events = new EventPublisher(rest, "berth-operator", clock, EVENT_SENDERS, this::yieldToAdmissions);
        leadership = new LeaderElection(
                client, options.namespace, options.identity(), options.leaseDuration, loop::setLeading);
    }

    /** Runs until the process ends. The probes answer from the start, however long the API server takes. */
    void run() throws IOException, GeneralSecurityException, InterruptedException {
        // The loop asks for its controllers only as the leader, which is after the cache is full.
        CompletableFuture<Supplier<Controllers>> controllers = new CompletableFuture<>();
        Thread thread = Thread.ofPlatform()
                .name("controllers")
                .daemon()
                .start(() -> loop.run(() -> controllers.join().get()));
        OperatorMetrics metrics = new OperatorMetrics(
                cache,
                loop,
                leadership::isLeading,
                () -> Optional.ofNullable(keys).map(ServingKeys::expiry).orElse(Instant.EPOCH),
                clock);
        try (StatusServer _ = options.metricsPort == null
                ? null
                : new StatusServer(
                        new InetSocketAddress(options.metricsAddress, options.metricsPort),
                        metrics::scrape,
                        () -> ready,
                        loop::isHealthy)) {
            new Informers(rest, loop).start(cache, options.namespace).join();
            OperatorContext context = new OperatorContext(
                    cache,
                    new HttpApiServer(rest, loop),
                    events::publish,
                    options.schedulerConfig(awaitInjection()),
                    () -> UUID.randomUUID().toString(),
                    clock);
            RequestWriter requests = new RequestWriter(cache, context.pods(), context.events());
            controllers.complete(() -> Controllers.start(context, requests, admissions));
            try (ServingKeys served = awaitKeys();
                    WebhookServer _ = webhook(served, context, requests)) {
                keys = served;
                leadership.start();
                UsageLoop usage = new UsageLoop(cache, loop, new ApiUsageStore(client), leadership::isLeading, clock);
                usage.start();
                new AutoscalingLoop(
                                loop,
                                context,
                                options.autoscaling(),
                                Optional.ofNullable(options.autoscaler),
                                leadership::isLeading)
                        .start();
                Runtime.getRuntime().addShutdownHook(new Thread(() -> {
                    usage.close();
                    leadership.close();
                }));
                ready = true;
                LOG.info("Ready; the webhook listens on {}:{}", options.webhookAddress, options.webhookPort);
                startReconcilers(context.config().injection());
                thread.join();
                throw new IllegalStateException("the controllers' thread has died");
            }
        }
    }

    private GpuInjection awaitInjection() throws InterruptedException {
        while (true) {
            try {
                GpuInjection injection = options.injection(() -> InjectionChoice.inspect(
                        client, cache, options.namespace, Selector.of(options.gpuNodeLabels()), options.agentImage));
                LOG.info("Containers get their GPUs by {}", injection.mode());
                return injection;
            } catch (KubernetesClientException e) {
                LOG.warn("Cannot find out what the cluster offers, and will try again: {}", e.getMessage());
                Thread.sleep(RETRY);
            }
        }
    }

    private ServingKeys awaitKeys() throws IOException, GeneralSecurityException, InterruptedException {
        while (true) {
            try {
                return ServingKeys.start(options.certificates(client, clock));
            } catch (KubernetesClientException e) {
                LOG.warn("Cannot get the webhook's certificate, and will try again: {}", e.getMessage());
                Thread.sleep(RETRY);
            }
        }
    }

    private WebhookServer webhook(ServingKeys served, OperatorContext context, RequestWriter requests)
            throws IOException, GeneralSecurityException {
        Function<String, Optional<NamespaceRecord>> fetch = name ->
                Optional.ofNullable(client.namespaces().withName(name).get()).map(RecordReaders::namespace);
        PriorityCaps caps = new PriorityCaps(cache.namespaces()::named, fetch, options.maxPriority);
        Predicate<String> adopts = name -> fetch.apply(name)
                .filter(namespace -> "true".equals(namespace.labels().get(Names.ADOPT_LABEL)))
                .isPresent();
        String operatorUser = "system:serviceaccount:" + options.namespace + ":berth-operator";
        return new WebhookServer(
                new InetSocketAddress(options.webhookAddress, options.webhookPort),
                served.context(),
                new PodAdmission(context.config(), cache, context.api(), caps, adopts, operatorUser, clock),
                new ResourceAdmission(client.getKubernetesSerialization(), context.pods(), cache, caps, clock),
                new EvictionAdmission(
                        new EvictionInterceptor(cache, requests, context.config(), context.ids(), clock), loop),
                new QueueAdmission(
                        client.getKubernetesSerialization(),
                        () -> client.resources(GpuQueue.class).list().getItems(),
                        cache));
    }

    private void yieldToAdmissions(Instant due) {
        while (admissions.shouldYield(due, clock.instant())
                && !Thread.currentThread().isInterrupted()) {
            LockSupport.parkNanos(Duration.ofMillis(50).toNanos());
        }
    }

    private void startReconcilers(GpuInjection injection) {
        Operator reconcilers = new Operator(config -> config.withKubernetesClient(client)
                .withExecutorService(leadership.threads(RECONCILER_THREADS))
                .withStopOnInformerErrorDuringStartup(false));
        reconcilers.register(new PolicyReconciler(cache, events, clock), config -> config.withRetry(endlessly()));
        reconcilers.register(
                new AgentsReconciler(
                        new AgentDaemonSet(options.agentImage, options.gpuNodeLabels(), options.kubeletRoot, injection),
                        options.agentOptions,
                        events),
                config -> config.settingNamespace(options.namespace).withRetry(endlessly()));
        reconcilers.start();
    }

    /** The default gives up after five tries, which an outage of the API server outlasts. */
    private static GenericRetry endlessly() {
        return new GenericRetry().withoutMaxAttempts().setInitialInterval(250).setMaxInterval(10_000);
    }
}
