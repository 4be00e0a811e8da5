package dev.berth.agent.gpu;

import java.util.Optional;

/** What a container's set-up needs from the driver. Any thread may call it. */
public interface ContainerDriver {
    /** Returns N in the name of the GPU's device file, {@code /dev/nvidiaN}. */
    Optional<Integer> minorNumber(String uuid);

    /** Limits the memory that a cgroup may hold on the GPU. Returns whether the driver now has that limit. */
    boolean limitMemory(String uuid, String cgroupFolder, long bytes);
}
