package dev.berth.agent.watchdog;

import dev.berth.request.Sizes;
import java.time.Duration;
import java.util.Optional;

/** Something that the watchdog has found on a GPU. */
public sealed interface Finding {
    /** Use has passed {@code warnPercent}. This is found once, and again only after use has fallen. */
    record High(GpuMemoryUse gpu) implements Finding {}

    /** A pod should checkpoint, now or soon. This is found at every reading for as long as it holds. */
    sealed interface Alert extends Finding {
        GpuMemoryUse gpu();

        String grantId();

        /** Returns the time until the GPU is full, if it is filling. */
        Optional<Duration> timeLeft();

        String describe();
    }

    /** The GPU is about to turn critical. The pod's request is stored now, so that its signal need not wait for that. */
    record Approaching(GpuMemoryUse gpu, String grantId) implements Alert {
        @Override
        public Optional<Duration> timeLeft() {
            return Optional.empty();
        }

        @Override
        public String describe() {
            return gpu.describe() + ", and is filling. The pod gets an emergency checkpoint if that turns critical.";
        }
    }

    /** The GPU is critical, or will be full within the pod's grace. */
    record Pressure(GpuMemoryUse gpu, String grantId, Optional<Duration> timeLeft) implements Alert {
        @Override
        public String describe() {
            return "Emergency checkpoint: %s%s."
                    .formatted(
                            gpu.describe(),
                            timeLeft.map(left -> ", and fills in about " + left.toSeconds() + " s")
                                    .orElse(""));
        }
    }

    /** A pod is over its grant. {@code grantMiB} is zero on a GPU that the pod was not given. */
    record Overrun(GpuMemoryUse gpu, String grantId, Optional<Duration> timeLeft, long grantMiB, long peakMiB)
            implements Alert {
        private static final long ROUND_MIB = 256;

        @Override
        public String describe() {
            if (grantMiB == 0) {
                return "It held up to %s MiB on GPU %s, which it was not given. Ask for more gpus, or run it unprivileged, so that it sees only its own."
                        .formatted(peakMiB, gpu.index());
            }
            long enoughMiB = Math.max(
                    peakMiB, Math.min(gpu.usableMiB(), Math.ceilDiv(peakMiB + peakMiB / 20, ROUND_MIB) * ROUND_MIB));
            return "Its peak was %s MiB on GPU %s, over its grant of %s MiB. A request of vram: %s would hold that%s."
                    .formatted(
                            peakMiB,
                            gpu.index(),
                            grantMiB,
                            Sizes.format(enoughMiB),
                            timeLeft.isPresent() ? ", but it was still growing" : "");
        }
    }
}
