package dev.berth.agent.cap;

import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.api.Alarm;
import dev.berth.api.DisruptionCause;
import dev.berth.api.GrantAnswer;
import dev.berth.usage.VramPeak;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** Keeps one pod's budget in step with what the driver measures, and says what the pod would have needed. */
public final class PodCap {
    private static final long MIB = 1 << 20;

    /** It is more than any GPU has, and less than the largest amount that the budget can count. */
    private static final long UNLIMITED_BYTES = 1L << 46;

    private static final int NEAR_PERCENT = 90;

    private final BudgetFile budget;
    private final Map<Integer, BudgetFile.Charges> beforeReading = new HashMap<>();
    private Optional<Boolean> limited = Optional.empty();
    private Optional<Boolean> paused = Optional.empty();
    private long wantedMiB;

    public PodCap(BudgetFile budget) {
        this.budget = budget;
    }

    /** Returns the limit on one GPU of a grant. */
    public static long limitBytes(GrantAnswer.Use use, boolean enforced) {
        return enforced ? Alarm.toleratedMiB(use.vramMiB()) * MIB : UNLIMITED_BYTES;
    }

    public CapFlags flags() throws IOException {
        return budget.readFlags();
    }

    public void setFrozen(boolean frozen) throws IOException {
        if (!paused.equals(Optional.of(frozen))) {
            budget.setFrozen(frozen);
            if (paused.isPresent()) {
                beforeReading.clear();
            }
            paused = Optional.of(frozen);
        }
    }

    /** Must be called just before the GPUs are read. */
    public void noteCharges(GrantAnswer booking) throws IOException {
        for (int gpu = 0; gpu < booking.gpus().size(); gpu++) {
            beforeReading.put(gpu, budget.read(gpu));
        }
    }

    /**
     * Takes in a reading of the GPUs. Returns a grant that would have been enough, if the pod has come near its cap.
     *
     * @param bareContextMiB the least that a context takes
     */
    public Optional<Long> update(GrantAnswer booking, GpuSnapshot snapshot, boolean enforced, long bareContextMiB)
            throws IOException {
        setFrozen(booking.paused());
        boolean alarmed = booking.alarm() != null && booking.alarm().cause() == DisruptionCause.MemoryPressure;
        for (int gpu = 0; gpu < booking.gpus().size(); gpu++) {
            GrantAnswer.Use use = booking.gpus().get(gpu);
            if (!limited.equals(Optional.of(enforced))) {
                budget.setLimit(gpu, limitBytes(use, enforced));
            }
            BudgetFile.Charges before = beforeReading.remove(gpu);
            // What was measured beyond the charges comes back with a thaw, so it stays charged meanwhile.
            if (before != null && !booking.paused() && snapshot.ageOf(use.uuid()) == 0) {
                chargeExtra(gpu, before, use.usedMiB() * MIB, bareContextMiB * MIB);
            }
            // The pod writes the figure, so it counts only up to the size of the GPU.
            long usableMiB = snapshot.gpu(use.uuid())
                    .map(found -> found.memory().usableMiB())
                    .orElse(0L);
            long refusedMiB = before == null ? 0 : before.refusedMiB();
            boolean near = alarmed && use.usedMiB() * 100 >= use.vramMiB() * NEAR_PERCENT;
            long neededMiB = Math.max(refusedMiB, near ? use.vramMiB() : 0);
            wantedMiB = Math.max(wantedMiB, VramPeak.withHeadroom(neededMiB, usableMiB));
        }
        limited = Optional.of(enforced);
        return Optional.of(wantedMiB).filter(mib -> mib > 0);
    }

    /**
     * Takes off the budget what the driver measures beyond the pod's charges. An allocation or a release during the
     * reading would distort that, so the figure is stored only if there was none.
     */
    private void chargeExtra(int gpu, BudgetFile.Charges before, long usedBytes, long contextBytes) throws IOException {
        long charged = before.allocatedBytes() + before.contexts() * contextBytes;
        long extra = Math.max(0, usedBytes - charged) / MIB * MIB;
        if (extra != before.extraBytes() && budget.read(gpu).changes() == before.changes()) {
            budget.setExtra(gpu, extra);
        }
    }
}
