package dev.berth.agent.cpu;

import java.util.Map;
import java.util.Optional;

/** A kernel that takes the scheduler, unless it is told to refuse or to throw it out. */
final class FakeKernel implements KernelScheduler, KernelScheduler.Loader {
    NotAttached refusal;
    String ejection;
    int tries;
    boolean attached;
    Map<Long, CpuBoost> boosts = Map.of();

    @Override
    public KernelScheduler attach() throws NotAttached {
        tries++;
        if (refusal != null) {
            throw refusal;
        }
        attached = true;
        ejection = null;
        return this;
    }

    @Override
    public void apply(Map<Long, CpuBoost> wanted) {
        boosts = wanted;
    }

    @Override
    public SchedulerCounts drain() {
        return SchedulerCounts.NONE;
    }

    @Override
    public Optional<String> ejection() {
        return Optional.ofNullable(ejection);
    }

    @Override
    public void close() {
        attached = false;
    }
}
