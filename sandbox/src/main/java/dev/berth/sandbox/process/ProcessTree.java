package dev.berth.sandbox.process;

import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.home.Disk;
import dev.berth.sandbox.home.JsonFiles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** A process that the sandbox started, with its descendants and the rest of the session that it leads. */
public record ProcessTree(long pid, long startTicks, String bootId) {
    private static final String THIS_BOOT =
            Disk.read(Path.of("/proc/sys/kernel/random/boot_id")).strip();
    private static final Duration KILL_LIMIT = Duration.ofSeconds(20);

    public static ProcessTree of(long pid) {
        // One that has ended already may have left children, and no living process has its start time of 0.
        return new ProcessTree(pid, ProcStat.of(pid).map(ProcStat::startTicks).orElse(0L), THIS_BOOT);
    }

    public static ProcessTree load(Path record) {
        return JsonFiles.parse(Disk.read(record), ProcessTree.class);
    }

    public static List<ProcessTree> loadAll(Path folder) {
        return Disk.list(folder).stream()
                .filter(file -> file.toString().endsWith(".json"))
                .map(ProcessTree::load)
                .toList();
    }

    public void save(Path record) {
        Disk.write(record, JsonFiles.format(this));
    }

    public boolean rootLives() {
        return bootId.equals(THIS_BOOT)
                && ProcStat.of(pid)
                        .filter(now -> now.startTicks() == startTicks)
                        .isPresent();
    }

    /** An orphan that has ended stays listed until init collects it, which some inits are slow to do. */
    public boolean showsInProc() {
        return Files.exists(Path.of("/proc/" + pid));
    }

    /** The kernel reuses no PID while a session has that number, so a new owner means that the session is over. */
    public List<ProcStat> members(List<ProcStat> all) {
        if (!bootId.equals(THIS_BOOT)
                || all.stream().anyMatch(one -> one.pid() == pid && one.startTicks() != startTicks)) {
            return List.of();
        }
        List<ProcStat> members = new ArrayList<>();
        all.stream().filter(one -> one.pid() == pid || one.session() == pid).forEach(members::add);
        for (int next = 0; next < members.size(); next++) {
            long parent = members.get(next).pid();
            all.stream()
                    .filter(one -> one.parent() == parent && !members.contains(one))
                    .forEach(members::add);
        }
        return members;
    }

    /** Sends SIGTERM to the root alone, as a container runtime does. */
    public void terminate() {
        ProcessHandle.of(pid).filter(_ -> rootLives()).ifPresent(ProcessHandle::destroy);
    }

    /** Sends SIGKILL until no member is left, since one may fork between a look and a kill. */
    public void kill() {
        if (!Polling.within(KILL_LIMIT, this::killMembers)) {
            throw new SandboxException("process " + pid + ", or one that it started, does not end");
        }
    }

    private boolean killMembers() {
        List<ProcStat> members = members(ProcStat.all());
        for (ProcStat member : members) {
            ProcessHandle.of(member.pid())
                    .filter(_ -> of(member.pid()).startTicks() == member.startTicks())
                    .ifPresent(ProcessHandle::destroyForcibly);
        }
        return members.isEmpty();
    }
}
