package dev.berth.agent.gpu.health;

import dev.berth.api.GpuFault;
import java.util.Map;

/** Keeps the GPUs' faults on the node until a reboot, because the GpuNode that also lists them goes with its Node. */
public interface FaultStore {
    /** For an agent that has no folder on its node. */
    FaultStore NONE = new FaultStore() {
        @Override
        public Map<String, GpuFault> load() {
            return Map.of();
        }

        @Override
        public void save(Map<String, GpuFault> faults) {}
    };

    /** Returns the faults of this boot, by the GPU's UUID. */
    Map<String, GpuFault> load();

    void save(Map<String, GpuFault> faults);
}
