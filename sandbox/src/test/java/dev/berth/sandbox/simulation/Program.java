package dev.berth.sandbox.simulation;

import dev.berth.agent.freeze.FreezeHost;
import dev.berth.agent.host.PodFiles;
import java.util.ArrayList;
import java.util.List;

/** One run of a training program: a process that takes a step each second, and checkpoints when it is signalled. */
final class Program {
    enum End {
        Finished,
        Crashed,
        OnSignal,
        PeerLeft,
        OnSigterm,
        Killed
    }

    static final int STEP = Timeline.SECOND;

    final long pid;
    final PodHistory pod;
    final Machine machine;
    private final World world;
    private final Submission spec;
    private final Runnable onExit;
    private final boolean firstRun;
    /** What it would have done, had it not been locked. */
    private final List<Runnable> blocked = new ArrayList<>();

    private int step;
    private int savedMiB;
    private boolean signalPending;

    int usedMiB;
    FreezeHost.ProcessState cuda = FreezeHost.ProcessState.RUNNING;
    long lockedAt = -1;
    boolean overran;
    long loadedAt = -1;
    long signalledAt = -1;
    long acknowledgedAt = -1;
    /** The agent that sent the latest signal. */
    Connection signalledBy;

    End end;
    long endedAt;
    int exitCode;

    Program(World world, Machine machine, PodHistory pod, Runnable onExit) {
        this.world = world;
        this.machine = machine;
        this.pod = pod;
        this.spec = pod.submission();
        this.onExit = onExit;
        this.pid = machine.nextPid();
        this.firstRun = pod.work.runs++ == 0;
        this.step = pod.work.savedStep;
    }

    void start() {
        world.safety.programStarts(pod);
        pod.runs.add(this);
        machine.programs.add(this);
        log("starts at step " + step + " on " + pod.gpus);
        later(world.time.between(200, 1500), this::load);
    }

    boolean isRunning() {
        return end == null;
    }

    boolean catchesSignal() {
        return isRunning() && loadedAt >= 0 && spec.onSignal != Submission.OnSignal.NamesNone;
    }

    void signal(Connection agent) {
        log("gets the checkpoint signal");
        world.count(Occurrence.Signal);
        world.safety.signalled(pod);
        world.gangs.signalled(this);
        signalledAt = world.time.now();
        signalledBy = agent;
        acknowledgedAt = -1;
        signalPending = spec.onSignal != Submission.OnSignal.Ignores;
    }

    void sigterm() {
        if (isRunning()) {
            log("gets SIGTERM");
            world.safety.terminated(this);
            if (spec.onSigterm != Submission.OnSigterm.Ignores) {
                exit(End.OnSigterm, spec.onSigterm == Submission.OnSigterm.Dies ? 143 : 0);
            }
        }
    }

    void kill() {
        if (isRunning()) {
            exit(End.Killed, 137);
        }
    }

    void lock() {
        if (cuda == FreezeHost.ProcessState.RUNNING) {
            cuda = FreezeHost.ProcessState.LOCKED;
            lockedAt = world.time.now();
            log("is locked");
        }
    }

    void checkpoint() {
        if (spec.checkpointFails) {
            world.count(Occurrence.FailedFreeze);
        } else if (cuda == FreezeHost.ProcessState.LOCKED && isRunning()) {
            cuda = FreezeHost.ProcessState.CHECKPOINTED;
            savedMiB = usedMiB;
            usedMiB = 0;
        }
    }

    void restore() {
        if (cuda == FreezeHost.ProcessState.CHECKPOINTED && isRunning() && freeMiB() >= savedMiB) {
            cuda = FreezeHost.ProcessState.LOCKED;
            usedMiB = savedMiB;
        }
    }

    void unlock() {
        if (cuda == FreezeHost.ProcessState.LOCKED) {
            cuda = FreezeHost.ProcessState.RUNNING;
            log("is unlocked");
            blocked.forEach(action -> later(0, action));
            blocked.clear();
        }
    }

    private void load() {
        // The cap holds a new process back while its pod is frozen.
        if (pod.journalEntry != null) {
            later(STEP, this::load);
            return;
        }
        int wanted = spec.vramMiB * 9 / 10;
        if (freeMiB() < wanted) {
            log("is out of memory");
            exit(End.Crashed, 1);
            return;
        }
        usedMiB = wanted;
        loadedAt = world.time.now();
        later(STEP, this::takeStep);
    }

    private void takeStep() {
        step++;
        if (spec.reportsProgress) {
            pod.files.put(PodFiles.PROGRESS, world.time.now());
        }
        if (firstRun && step == spec.overrunStep && usedMiB + freeMiB() > spec.vramMiB + 600) {
            usedMiB = spec.vramMiB + 600;
            overran = true;
            log("overruns its grant");
        }
        if (step >= spec.steps) {
            pod.work.finishedBy = this;
            exit(End.Finished, 0);
        } else if (firstRun && step == spec.crashStep) {
            exit(End.Crashed, 1);
        } else if (signalPending) {
            later(spec.saveMillis, this::save);
        } else {
            later(STEP, this::takeStep);
        }
    }

    private void save() {
        signalPending = false;
        pod.work.savedStep = step;
        pod.files.put(PodFiles.CHECKPOINT, world.time.now());
        acknowledgedAt = world.time.now();
        log("saves step " + step);
        if (spec.onSignal == Submission.OnSignal.GoesOn) {
            later(STEP, this::takeStep);
        } else {
            world.count(Occurrence.ExitOnSignal);
            later(
                    world.time.between(0, 2000),
                    () -> exit(End.OnSignal, spec.onSignal == Submission.OnSignal.ExitsZero ? 0 : 75));
        }
    }

    private void exit(End how, int code) {
        end = how;
        exitCode = code;
        endedAt = world.time.now();
        log("exits " + code + " at step " + step + " (" + how + ")");
        if (how == End.OnSignal) {
            GangJudge.runningPeers(pod)
                    .filter(peer -> peer.loadedAt >= 0)
                    .forEach(peer -> peer.later(world.time.between(0, 3000), () -> peer.exit(End.PeerLeft, 1)));
        }
        // The driver frees a dead process's memory a little later, and sometimes much later.
        boolean slow = world.time.chance(3);
        int release = slow ? world.time.seconds(5, 25) : world.time.between(0, 300);
        if (slow) {
            log("keeps its memory for " + release + " ms");
            world.slowReleaseAt = Math.max(world.slowReleaseAt, endedAt + release);
        }
        world.time.after(release, () -> {
            usedMiB = 0;
            machine.programs.remove(this);
        });
        onExit.run();
    }

    private int freeMiB() {
        return pod.gpus.stream().mapToInt(machine::freeMiB).min().orElseThrow();
    }

    private void later(int delay, Runnable action) {
        world.time.after(delay, () -> {
            if (cuda != FreezeHost.ProcessState.RUNNING) {
                blocked.add(action);
            } else if (isRunning()) {
                action.run();
            }
        });
    }

    private void log(String text) {
        world.trace.add("program", pod.latest.key() + " " + text);
    }
}
