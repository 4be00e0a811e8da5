package dev.berth.agent.scheduling;

import dev.berth.agent.boost.KernelScheduler;
import dev.berth.agent.boost.KernelScheduler.NotAttached;
import dev.berth.agent.boost.SchedulerState.Reason;
import dev.berth.agent.bpf.BpfScheduler;
import dev.berth.agent.cpu.PodCgroups;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The kernel's sched_ext, as the agent's {@code /sys} shows it. */
public final class SchedExt implements KernelScheduler.Loader {
    private final Path folder;

    public SchedExt(Path sysRoot) {
        folder = sysRoot.resolve("kernel/sched_ext");
    }

    @Override
    public KernelScheduler attach() throws NotAttached {
        if (!isTheKernels()) {
            throw new NotAttached(
                    Reason.NoSchedExt,
                    "The kernel has no sched_ext, which needs Linux 6.12 or later with CONFIG_SCHED_CLASS_EXT");
        }
        if (!read("state").equals("disabled")) {
            throw new NotAttached(
                    Reason.AnotherScheduler, "The sched_ext scheduler '" + read("root/ops") + "' is attached already");
        }
        return BpfScheduler.attach();
    }

    /** A scheduler goes into the running kernel whatever {@code --sys-root} says, so a mere copy of the files won't do. */
    private boolean isTheKernels() {
        try {
            return Files.isDirectory(folder)
                    && Files.getFileStore(folder).type().equals("sysfs");
        } catch (IOException e) {
            return false;
        }
    }

    private String read(String name) {
        return PodCgroups.read(folder.resolve(name)).strip();
    }
}
