package dev.berth.agent.cpu.bpf;

import dev.berth.agent.cpu.KernelScheduler;
import dev.berth.agent.cpu.KernelScheduler.NotAttached;
import dev.berth.agent.cpu.SchedulerState.Reason;
import dev.berth.agent.host.PodCgroups;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Attaches Berth's scheduler, if the kernel has sched_ext and no other scheduler is attached. */
public final class SchedExtLoader implements KernelScheduler.Loader {
    private final Path folder;

    public SchedExtLoader(Path sysRoot) {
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

    /**
     * A scheduler is loaded into the running kernel whatever {@code --sys-root} says, so the folder must be the real
     * sysfs.
     */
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
