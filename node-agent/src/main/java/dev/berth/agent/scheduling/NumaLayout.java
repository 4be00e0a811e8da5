package dev.berth.agent.scheduling;

import dev.berth.agent.cpu.PodCgroups;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;

/** Which CPUs are next to which PCI device. */
public final class NumaLayout {
    private final Path sysRoot;
    private final Map<String, BitSet> byDevice = new HashMap<>();

    public NumaLayout(Path sysRoot) {
        this.sysRoot = sysRoot;
    }

    /**
     * The CPUs of the devices' NUMA nodes. Empty where there is nothing to steer by: the firmware names no node for one
     * of them, or together they have all CPUs.
     *
     * @param busIds such as {@code 0000:3b:00.0}
     */
    public BitSet cpusNear(Collection<String> busIds) {
        BitSet near = new BitSet();
        for (String busId : busIds) {
            BitSet cpus = byDevice.computeIfAbsent(busId, this::read);
            if (cpus.isEmpty()) {
                return new BitSet();
            }
            near.or(cpus);
        }
        return near.equals(cpus("devices/system/cpu/online")) ? new BitSet() : near;
    }

    private BitSet read(String busId) {
        String node = PodCgroups.read(sysRoot.resolve("bus/pci/devices/" + busId + "/numa_node"))
                .strip();
        return node.matches("\\d+") ? cpus("devices/system/node/node" + node + "/cpulist") : new BitSet();
    }

    private BitSet cpus(String file) {
        return PodCgroups.cores(PodCgroups.read(sysRoot.resolve(file)));
    }
}
