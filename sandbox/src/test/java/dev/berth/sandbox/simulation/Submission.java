package dev.berth.sandbox.simulation;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** What a user submitted, and what the user has done to it since. */
final class Submission {
    static final String LABEL = "simulation/submission";
    static final String INDEX = "batch.kubernetes.io/job-completion-index";

    enum OnSignal {
        NamesNone,
        GoesOn,
        ExitsZero,
        Exits75,
        Ignores
    }

    enum OnSigterm {
        Dies,
        ExitsZero,
        Ignores
    }

    final Kind kind;
    final String namespace;
    final String name;
    /** One for each index of a Job, and otherwise one. */
    final List<Work> works = new ArrayList<>();

    int vramMiB = 256;
    int gpus = 1;
    int priority;
    boolean preemptible = true;
    int graceSeconds = 10;
    boolean restartsOnFailure;
    boolean hasFailurePolicy;
    int backoffLimit;
    boolean hasBudget;
    /** All its works start together. When one exits on the signal, the others fail soon after. */
    boolean isGang;

    int steps = 3;
    OnSignal onSignal = OnSignal.NamesNone;
    OnSigterm onSigterm = OnSigterm.Dies;
    boolean freezes;
    /** The driver refuses to checkpoint its process. */
    boolean checkpointFails;

    boolean reportsProgress;
    int saveMillis;
    /** How long another container keeps the pod running after the GPU container has ended. */
    int sidecarMillis;
    /** The step at which the first run crashes or overruns its grant, or 0 if it does not. */
    int crashStep;

    int overrunStep;

    int replicas = 1;
    boolean suspended;
    boolean deleted;
    /** The API server says that it has succeeded or failed. */
    boolean ended;

    int lowestPriority;
    int highestPriority;

    Submission(Kind kind, String namespace, String name) {
        this.kind = kind;
        this.namespace = namespace;
        this.name = name;
        works.add(new Work(this));
    }

    static Submission random(Timeline time, Kind kind, String namespace, String name) {
        Submission it = new Submission(kind, namespace, name);
        it.vramMiB = 1024 * time.pick(List.of(2, 4, 6, 7, 10, 14));
        it.gpus = time.chance(10) ? 2 : 1;
        it.priority = time.between(0, 3);
        it.lowestPriority = it.priority;
        it.highestPriority = it.priority;
        it.preemptible = kind != Kind.Pod && time.chance(90);
        it.graceSeconds = time.pick(List.of(5, 10, 30));
        it.steps = kind == Kind.ReplicaSet ? Integer.MAX_VALUE : time.between(5, 90);
        it.onSignal = time.pick(List.of(OnSignal.values()));
        it.onSigterm = time.pick(List.of(OnSigterm.values()));
        it.reportsProgress = time.chance(50);
        it.saveMillis = time.between(50, 3000);
        it.sidecarMillis = time.chance(15) ? time.seconds(1, 45) : 0;
        it.crashStep = time.chance(6) ? time.between(1, 20) : 0;
        it.overrunStep = time.chance(8) ? time.between(1, 20) : 0;
        if (kind == Kind.Job) {
            it.restartsOnFailure = time.chance(25);
            it.hasFailurePolicy = !it.restartsOnFailure && time.chance(35);
            it.backoffLimit = time.pick(List.of(0, 0, 2));
            if (time.chance(25)) {
                it.works.add(new Work(it));
            }
        } else if (kind == Kind.ReplicaSet) {
            it.replicas = time.between(1, 2);
            it.hasBudget = time.chance(50);
            it.sidecarMillis = 0;
        }
        return it;
    }

    String key() {
        return ApiObject.key(namespace, name);
    }

    /** Whether a preemption can get its GPUs. A bare pod that cannot be frozen is left running. */
    boolean yields() {
        return preemptible && !(kind == Kind.Pod && checkpointFails);
    }

    boolean wanted() {
        return !suspended && !deleted && !ended;
    }

    void setPriority(int value) {
        priority = value;
        lowestPriority = Math.min(lowestPriority, value);
        highestPriority = Math.max(highestPriority, value);
    }

    Stream<PodHistory> pods() {
        return works.stream().flatMap(work -> work.pods.stream());
    }

    @Override
    public String toString() {
        return "%s %s: %d x %d MiB, priority %d, preemptible %b, %d steps, on the signal %s (grace %d s), on SIGTERM %s"
                        .formatted(
                                kind,
                                key(),
                                gpus,
                                vramMiB,
                                priority,
                                preemptible,
                                steps,
                                onSignal,
                                graceSeconds,
                                onSigterm)
                + (freezes ? ", asks to be frozen" : "")
                + (checkpointFails ? " in vain" : "")
                + (reportsProgress ? ", reports progress" : "")
                + (sidecarMillis > 0 ? ", has a sidecar" : "")
                + (kind == Kind.Job ? ", backoffLimit " + backoffLimit : "")
                + (restartsOnFailure ? ", restarts OnFailure" : "")
                + (hasFailurePolicy ? ", has a podFailurePolicy" : "")
                + (isGang ? ", is a gang of " + works.size() : "")
                + (hasBudget ? ", has a budget" : "");
    }
}
