package dev.berth.agent.cpu;

import dev.berth.agent.host.PodCgroups;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;

/** Finds the CPUs that are on the same NUMA node as a PCI device. */
public final class NumaLayout {
    private final Path sysRoot;
    private final Map<String, BitSet> byDevice = new HashMap<>();

    public NumaLayout(Path sysRoot) {
        this.sysRoot = sysRoot;
    }

    /**
     * Returns the CPUs of the devices' NUMA nodes. The set is empty if the firmware names no node for a device, or if
     * these nodes have all the CPUs.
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
