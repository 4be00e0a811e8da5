package dev.berth.cli.top;

import dev.berth.cli.text.Colour;
import dev.berth.cli.text.Line;

/** A GPU's memory: {@code #} is used, {@code =} granted and not used, {@code .} free. */
final class MemoryBar {
    private static final int WIDTH = 20;

    private MemoryBar() {}

    /** {@code takenMiB} is all that a new pod cannot have. */
    static Line of(long usedMiB, long takenMiB, long usableMiB) {
        int used = cells(usedMiB, usableMiB);
        int taken = Math.max(used, cells(takenMiB, usableMiB));
        return Line.of("[")
                .plus(Line.of("#".repeat(used), Colour.GREEN))
                .plus(Line.of("=".repeat(taken - used), Colour.CYAN))
                .plus(Line.of(".".repeat(WIDTH - taken), Colour.DIM))
                .plus("]");
    }

    /** Only an empty GPU looks empty, and only a full one full. */
    private static int cells(long mib, long usableMiB) {
        if (mib <= 0 || usableMiB <= 0) {
            return 0;
        }
        return mib >= usableMiB ? WIDTH : Math.clamp(Math.round((double) mib * WIDTH / usableMiB), 1, WIDTH - 1);
    }
}
