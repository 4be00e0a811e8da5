package dev.berth.sandbox.simulation;

import dev.berth.api.GpuAssignment;
import dev.berth.api.PodRequests;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** What the models share: time, the API server, the machines, and the truth about each submission and pod. */
final class World {
    static final String OPERATOR = "operator";
    static final String USER = "user";

    final Timeline time;
    final Trace trace;
    final ObjectStore store;
    final FakeApiServer api;
    final SafetyJudge safety = new SafetyJudge(this);
    final GangJudge gangs = new GangJudge(this);
    final Teams teams;
    final boolean hasGangs;
    final boolean hasFreezing;
    final boolean crashesInFreezes;
    final List<Machine> machines = new ArrayList<>();
    final Map<String, Submission> submissions = new LinkedHashMap<>();
    final Map<Occurrence, Integer> occurrences = new EnumMap<>(Occurrence.class);
    final List<Violation> violations = new ArrayList<>();
    private final Map<String, PodHistory> pods = new HashMap<>();
    /** When the driver last freed, or will free, the memory of a process that had ended many seconds before. */
    long slowReleaseAt = -1;

    private long faultsUntil = -Timeline.SECOND * 1000L;

    World(long seed) {
        time = new Timeline(seed);
        hasGangs = seed % 2 == 0;
        hasFreezing = seed % 50 >= 30;
        crashesInFreezes = hasFreezing && seed % 5 == 0;
        teams = new Teams(this, seed % 3 == 0);
        trace = new Trace(time);
        store = new ObjectStore(time);
        api = new FakeApiServer(time, store);
        store.listen(trace::add);
        store.listen(this::record);
    }

    PodHistory pod(ApiObject pod) {
        return pods.get(pod.uid());
    }

    Optional<PodHistory> pod(String uid) {
        return Optional.ofNullable(pods.get(uid));
    }

    Stream<Work> works() {
        return submissions.values().stream().flatMap(submission -> submission.works.stream());
    }

    Stream<PodHistory> pods() {
        return works().flatMap(work -> work.pods.stream());
    }

    void count(Occurrence occurrence) {
        occurrences.merge(occurrence, 1, Integer::sum);
    }

    /** Only the first violation of a rule is kept for each subject. */
    void report(Violation.Rule rule, String subject, String detail) {
        if (violations.stream()
                .noneMatch(known -> known.rule() == rule && known.subject().equals(subject))) {
            violations.add(new Violation(rule, time.now(), subject, detail));
            trace.add("JUDGE", violations.getLast().toString());
        }
    }

    void noteFault(long until) {
        faultsUntil = Math.max(faultsUntil, until);
    }

    /** The end of the latest fault, which is in the future while one lasts. */
    long faultsUntil() {
        return faultsUntil;
    }

    /** Runs a Kubernetes controller shortly after each change of these kinds, once the API server is up. */
    void onChange(Set<Kind> kinds, Runnable controller) {
        boolean[] scheduled = {false};
        store.listen(change -> {
            if (kinds.contains(change.after().kind()) && !scheduled[0]) {
                scheduled[0] = true;
                whenApiIsUp(time.between(2, 80), () -> {
                    scheduled[0] = false;
                    controller.run();
                });
            }
        });
    }

    void whenApiIsUp(long delay, Runnable action) {
        time.after(delay, () -> {
            if (api.isUp()) {
                action.run();
            } else {
                whenApiIsUp(api.downUntil - time.now() + time.seconds(0, 3), action);
            }
        });
    }

    private void record(ObjectStore.Change change) {
        ApiObject object = change.after();
        if (object.kind() == Kind.Pod) {
            recordPod(change);
        } else if (object.kind() == Kind.GpuWorkload || object.kind() == Kind.Job) {
            safety.workloadChanged(change);
        } else if (object.kind() == Kind.GpuNode) {
            gangs.gpuNodeChanged(object);
        }
    }

    private void recordPod(ObjectStore.Change change) {
        ApiObject object = change.after();
        if (change.before() == null) {
            int index = Integer.parseInt(object.annotations().getOrDefault(Submission.INDEX, "0"));
            Work work = submissions.get(object.label(Submission.LABEL)).works.get(index);
            work.pods.add(new PodHistory(work, object));
            pods.put(object.uid(), work.pods.getLast());
        }
        PodHistory pod = pod(object);
        PodRequests earlier = pod.requests;
        boolean stopped = object.deleting() && pod.latest.active();
        pod.latest = object;
        pod.removed = change.removed();
        pod.requests = PodRequests.read(object.annotations());
        if (!pod.requests.id().equals(earlier.id())) {
            pod.requestedAt = time.now();
        }
        pod.everRequested |= !pod.requests.isEmpty() || object.deleting();
        if (earlier.eviction().isEmpty() && (stopped || pod.requests.eviction().isPresent())) {
            pod.askedToLeaveAt = time.now();
        }
        if (stopped) {
            pod.stoppedBy = change.actor();
            if (change.actor().equals(OPERATOR)) {
                gangs.evicted(pod);
            }
        }
        if (pod.gpus.isEmpty() && !object.gated()) {
            pod.gpus = GpuAssignment.read(object.annotations()).orElseThrow().uuids();
            safety.ungated(pod);
            gangs.ungated(pod);
        }
        safety.podChanged(pod, change, earlier);
    }
}
