package dev.berth.agent.watchdog;

import dev.berth.request.Sizes;
import java.time.Duration;
import java.util.Optional;

/** What the watchdog makes of a card. */
public sealed interface Finding {
    /** Use has passed {@code warnPercent}. Found once, and again only after use has fallen. */
    record High(CardUse card) implements Finding {}

    /** A pod should checkpoint, now or soon. Found at every reading of the episode. */
    sealed interface Alert extends Finding {
        CardUse card();

        String grantId();

        /** Before the card fills. */
        Optional<Duration> timeLeft();

        String words();
    }

    /** The GPU is about to turn critical. The pod's request is stored now, so that its signal need not wait for that. */
    record Approaching(CardUse card, String grantId) implements Alert {
        @Override
        public Optional<Duration> timeLeft() {
            return Optional.empty();
        }

        @Override
        public String words() {
            return "GPU %s has %s of %s MiB in use, and is filling. The pod gets an emergency checkpoint if the GPU turns critical."
                    .formatted(card.index(), card.usedMiB(), card.usableMiB());
        }
    }

    /** The GPU is critical, or will be full within the pod's grace. */
    record Pressure(CardUse card, String grantId, Optional<Duration> timeLeft) implements Alert {
        @Override
        public String words() {
            return "Emergency checkpoint: GPU %s has %s of %s MiB in use%s."
                    .formatted(
                            card.index(),
                            card.usedMiB(),
                            card.usableMiB(),
                            timeLeft.map(left -> ", and fills in about " + left.toSeconds() + " s")
                                    .orElse(""));
        }
    }

    /** {@code grantMiB} is zero on a card that the pod was not given. */
    record Overrun(CardUse card, String grantId, Optional<Duration> timeLeft, long grantMiB, long peakMiB)
            implements Alert {
        private static final long ROUND_MIB = 256;

        @Override
        public String words() {
            if (grantMiB == 0) {
                return "It held up to %s MiB on GPU %s, which it was not given. Ask for more gpus, or run it unprivileged, so that it sees only its own."
                        .formatted(peakMiB, card.index());
            }
            long enoughMiB = Math.max(
                    peakMiB, Math.min(card.usableMiB(), Math.ceilDiv(peakMiB + peakMiB / 20, ROUND_MIB) * ROUND_MIB));
            return "Its peak was %s MiB on GPU %s, over its grant of %s MiB. A request of vram: %s would hold that%s."
                    .formatted(
                            peakMiB,
                            card.index(),
                            grantMiB,
                            Sizes.format(enoughMiB),
                            timeLeft.isPresent() ? ", but it was still growing" : "");
        }
    }
}
