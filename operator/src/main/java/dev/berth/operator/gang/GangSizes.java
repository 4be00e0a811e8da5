package dev.berth.operator.gang;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.Names;
import dev.berth.kube.ApiException;
import dev.berth.kube.ApiRequest;
import dev.berth.operator.binding.OperatorContext;
import dev.berth.operator.cache.GangRef;
import dev.berth.operator.cache.GangSource;
import dev.berth.operator.cache.GpuPod;
import dev.berth.operator.cache.JobRecord;
import dev.berth.operator.cache.PodRecord;
import dev.berth.operator.client.ObjectKey;
import dev.berth.operator.client.OperatorEvent;
import dev.berth.operator.client.WorkQueue;
import dev.berth.request.Durations;
import dev.berth.request.Text;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Says how many pods each gang needs. It reads a gang's owner or PodGroup in the background, and never blocks. */
public final class GangSizes {
    /** How many pods a gang needs. */
    public sealed interface Minimum {
        /**
         * The minimum is known.
         *
         * @param gpuPods how many of Berth's pods must start together, with those that run or have succeeded
         * @param atMostUnfinished the completions that are left, if the gang is one Job, else {@link Integer#MAX_VALUE}
         */
        record Known(int gpuPods, int atMostUnfinished) implements Minimum {}

        /** The gang has to wait, and {@code why} is a sentence for the status of its pods. */
        record Unknown(String why) implements Minimum {}
    }

    private static final Duration REFRESH = Duration.ofSeconds(30);
    private static final Duration MISSING_RETRY = Duration.ofSeconds(2);
    private static final Duration MISSING_TIMEOUT = Duration.ofSeconds(30);

    /** What has been read of one gang's object. */
    private static final class Reading {
        private Optional<GangSpec> spec = Optional.empty();
        private Optional<Instant> missingSince = Optional.empty();
        private Optional<String> problem = Optional.empty();
        private boolean timedOut;
        private boolean scheduled;
    }

    private final OperatorContext context;
    private final Consumer<String> onChange;
    private final WorkQueue queue;
    private final Runnable subscription;
    private final Map<String, Reading> readings = new HashMap<>();

    /** {@code onChange} gets the key of a gang whose minimum may have changed, although its members have not. */
    public GangSizes(OperatorContext context, Consumer<String> onChange) {
        this.context = context;
        this.onChange = onChange;
        this.queue = new WorkQueue("gang size", 8, context.clock(), this::read);
        this.subscription = context.cache().jobs().listen((_, after) -> after.ifPresent(this::onJob));
    }

    public WorkQueue queue() {
        return queue;
    }

    /** Stops listening to the cache, which outlives the controllers. */
    public void stop() {
        subscription.run();
    }

    public void forget(String gangKey) {
        readings.remove(gangKey);
    }

    /** {@code members} are all of {@link ClusterCache#membersOf}. */
    public Minimum minimumOf(String gangKey, List<PodRecord> members) {
        PodRecord member = representative(members).orElse(null);
        if (member == null) {
            return new Minimum.Unknown("The gang has no pods.");
        }
        GangRef gang = member.gang().orElseThrow();
        String namespace = member.ref().namespace();
        if (!gang.source().hasObject()) {
            int size = gang.source() == GangSource.KUEUE
                    ? GangSpec.ofPodGroup(gang.statedSize()).gpuPods(members, false)
                    : gang.statedSize();
            return known(gang, size, members);
        }
        Reading reading = readings.computeIfAbsent(gangKey, _ -> new Reading());
        if (!reading.scheduled && (reading.spec.isEmpty() || members.stream().anyMatch(GangSizes::isGated))) {
            if (members.stream().noneMatch(each -> each instanceof GpuPod && each.live() && !isGated(each))) {
                // The gang starts afresh, perhaps for a new object of the same name.
                reading.spec = Optional.empty();
            }
            reading.scheduled = true;
            queue.add(new ObjectKey(namespace, gangKey));
        }
        if (reading.spec.isEmpty()) {
            return new Minimum.Unknown(
                    reading.problem.orElseGet(() -> "Berth is reading the gang's size from " + describe(gang) + "."));
        }
        return known(gang, reading.spec.get().gpuPods(members, isAdopted(namespace)), members);
    }

    /** If members disagree about the size, the largest that a live member states counts. */
    private static Optional<PodRecord> representative(List<PodRecord> members) {
        return members.stream()
                .filter(member -> member.gang().isPresent())
                .max(Comparator.comparing(PodRecord::live)
                        .thenComparingInt(member -> member.gang().orElseThrow().statedSize()));
    }

    /** A Job with fewer completions than a named gang's size is only a part of it, and the other parts are still to come. */
    private Minimum known(GangRef gang, int gpuPods, List<PodRecord> members) {
        List<Optional<String>> owners = members.stream()
                .filter(GpuPod.class::isInstance)
                .map(PodRecord::ownerUid)
                .distinct()
                .limit(2)
                .toList();
        Optional<JobRecord> job =
                owners.size() == 1 ? owners.getFirst().flatMap(context.cache().jobs()::withUid) : Optional.empty();
        return new Minimum.Known(
                gpuPods,
                job.flatMap(each -> each.completions()
                                .filter(completions -> completions >= gpuPods || gang.source() == GangSource.CONTROLLER)
                                .map(completions -> Math.max(0, completions - each.finishedCompletions())))
                        .orElse(Integer.MAX_VALUE));
    }

    private void onJob(JobRecord job) {
        context.cache().gatedPodsOf(job.uid()).stream()
                .flatMap(pod -> pod.gang().map(GangRef::key).stream())
                .distinct()
                .forEach(onChange);
    }

    private CompletableFuture<?> read(ObjectKey key) {
        Reading reading = readings.get(key.id());
        PodRecord member = representative(context.cache().membersOf(key.id())).orElse(null);
        if (reading == null || member == null) {
            forget(key.id());
            return WorkQueue.done();
        }
        if (reading.spec.isPresent() && !hasGatedMember(key)) {
            reading.scheduled = false;
            return WorkQueue.done();
        }
        GangRef gang = member.gang().orElseThrow();
        return context.api()
                .send(ApiRequest.get(gang.source().path(key.namespace(), gang.object())), JsonNode.class)
                .handle((object, failure) -> {
                    List<Optional<?>> before = List.of(reading.spec, reading.problem);
                    Duration delay = failure == null
                            ? onFound(reading, gang, object)
                            : onFailure(reading, member, ApiException.of(failure));
                    queue.addAt(key, context.clock().instant().plus(delay));
                    if (!before.equals(List.of(reading.spec, reading.problem))) {
                        onChange.accept(key.id());
                    }
                    return key;
                });
    }

    private static Duration onFound(Reading reading, GangRef gang, JsonNode object) {
        reading.spec = Optional.of(GangSpecParser.parse(gang, object));
        reading.missingSince = Optional.empty();
        reading.problem = Optional.empty();
        reading.timedOut = false;
        return REFRESH;
    }

    /** A size that was read before stays in force while the API server fails. Returns the time until the next try. */
    private Duration onFailure(Reading reading, PodRecord member, ApiException failure) {
        String object = describe(member.gang().orElseThrow());
        if (failure.code() != 404) {
            reading.problem = Optional.of(
                    "Berth cannot read the gang's size from " + object + ": " + Text.line(failure.message(), 300));
            return failure.isRefusal() ? REFRESH : MISSING_RETRY;
        }
        Instant now = context.clock().instant();
        Instant since = reading.missingSince.orElse(now);
        reading.missingSince = Optional.of(since);
        reading.problem = Optional.of("The gang's size is in " + object + ", which does not exist yet.");
        if (now.isBefore(since.plus(MISSING_TIMEOUT))) {
            return MISSING_RETRY;
        }
        if (!reading.timedOut) {
            context.events()
                    .publish(
                            member.ref(),
                            OperatorEvent.GangSizeUnknown,
                            "Berth has not found " + object + " for " + Durations.format(MISSING_TIMEOUT)
                                    + ", so the gang's pods start one by one.");
        }
        reading.timedOut = true;
        reading.spec = Optional.of(GangSpec.ofPodGroup(1));
        return REFRESH;
    }

    private boolean hasGatedMember(ObjectKey key) {
        return context.cache().membersOf(key.id()).stream().anyMatch(GangSizes::isGated);
    }

    private boolean isAdopted(String namespace) {
        return context.cache()
                .namespaces()
                .named(namespace)
                .filter(each -> "true".equals(each.labels().get(Names.ADOPT_LABEL)))
                .isPresent();
    }

    private static boolean isGated(PodRecord member) {
        return member instanceof GpuPod pod && pod.gated() && pod.live();
    }

    private static String describe(GangRef gang) {
        return "the " + gang.source().kind() + " " + gang.object();
    }
}
