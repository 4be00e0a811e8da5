package dev.berth.kube;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.PodRef;
import dev.berth.request.Text;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectReference;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Sends Kubernetes events from threads of its own, so that no decision waits for one. It drops an event that repeats
 * the last one of its reason about its object, and drops new ones while its queue is full.
 */
public final class EventPublisher implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(EventPublisher.class);
    private static final Duration REPEAT_AFTER = Duration.ofMinutes(10);
    private static final Duration RETRY = Duration.ofSeconds(1);
    private static final int CAPACITY = 20_000;
    private static final int MESSAGE_LENGTH = 1000;

    private record Topic(String uid, EventReason reason) {}

    private record Said(String message, Instant at) {}

    private final RestClient client;
    private final String component;
    private final InstantSource clock;
    private final Consumer<Instant> delay;
    private final LinkedHashMap<Topic, Said> recent = new LinkedHashMap<>();
    private final ExecutorService sender;

    public EventPublisher(RestClient client, String component, InstantSource clock) {
        this(client, component, clock, 1, _ -> {});
    }

    /**
     * Makes a publisher that sends up to {@code senders} events at once. {@code delay} is given the time of each event before
     * that is sent, and may block.
     */
    public EventPublisher(
            RestClient client, String component, InstantSource clock, int senders, Consumer<Instant> delay) {
        this.sender = new ThreadPoolExecutor(
                senders,
                senders,
                0,
                TimeUnit.SECONDS,
                new ArrayBlockingQueue<>(CAPACITY),
                Thread.ofPlatform().name("events").daemon().factory(),
                new ThreadPoolExecutor.DiscardPolicy());
        this.delay = delay;
        this.client = client;
        this.component = component;
        this.clock = clock;
    }

    public static ObjectReference about(HasMetadata object) {
        ObjectMeta meta = object.getMetadata();
        return new ObjectReference(
                object.getApiVersion(),
                null,
                object.getKind(),
                meta.getName(),
                meta.getNamespace(),
                null,
                meta.getUid());
    }

    public static ObjectReference about(PodRef pod) {
        return new ObjectReference("v1", null, "Pod", pod.name(), pod.namespace(), null, pod.uid());
    }

    public void publish(ObjectReference about, EventReason reason, String message) {
        Said said = new Said(Text.line(message, MESSAGE_LENGTH), clock.instant());
        if (isNews(new Topic(about.getUid(), reason), said)) {
            String name = about.getNamespace() == null ? about.getName() : about.getNamespace() + "/" + about.getName();
            LOG.info("{} {} {}: {}", about.getKind(), name, reason.name(), said.message());
            sender.execute(() -> send(about, reason, said));
        }
    }

    @Override
    public void close() {
        sender.shutdown();
    }

    private synchronized boolean isNews(Topic topic, Said said) {
        Said last = recent.get(topic);
        if (last != null
                && last.message().equals(said.message())
                && last.at().plus(REPEAT_AFTER).isAfter(said.at())) {
            return false;
        }
        recent.putLast(topic, said);
        if (recent.size() > CAPACITY) {
            recent.pollFirstEntry();
        }
        return true;
    }

    private void send(ObjectReference about, EventReason reason, Said said) {
        String time = said.at().truncatedTo(ChronoUnit.SECONDS).toString();
        Event event = new Event();
        ObjectMeta meta = new ObjectMeta();
        // Names sort by time, which orders the events of one second in kubectl's listing.
        meta.setGenerateName("berth.%x.".formatted(ChronoUnit.MICROS.between(Instant.EPOCH, said.at())));
        meta.setNamespace(requireNonNullElse(about.getNamespace(), "default"));
        event.setMetadata(meta);
        event.setInvolvedObject(about);
        event.setType(reason.warning() ? "Warning" : "Normal");
        event.setReason(reason.name());
        event.setMessage(said.message());
        event.setCount(1);
        event.setFirstTimestamp(time);
        event.setLastTimestamp(time);
        event.setSource(new io.fabric8.kubernetes.api.model.EventSource(component, null));
        delay.accept(said.at());
        Instant giveUp = said.at().plus(REPEAT_AFTER);
        try {
            while (!store(event) && !sender.isShutdown() && clock.instant().isBefore(giveUp)) {
                Thread.sleep(RETRY);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** Returns false if the API server is away. The event is then kept, and stored when the server is back. */
    private boolean store(Event event) {
        try {
            String events = "/api/v1/namespaces/" + event.getMetadata().getNamespace() + "/events";
            var _ = client.send(ApiRequest.create(events, event).metadataOnly(), JsonNode.class);
            return true;
        } catch (ApiException e) {
            LOG.debug("Could not store the event {}", event.getReason(), e);
            // A server that has just started refuses everybody until it has read its roles.
            boolean starting = e.code() == 403 && e.message().contains("cannot create resource");
            return e.code() >= 400 && e.code() <= 500 && !starting;
        }
    }
}
