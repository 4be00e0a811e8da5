package dev.berth.agent.gpu.health;

import dev.berth.api.RecoveryAction;
import java.util.Optional;
import java.util.Set;

/** The immediate actions of NVIDIA's XID catalog, at https://docs.nvidia.com/deploy/xid-errors. */
public final class XidCatalog {
    /** An uncorrectable memory error that has ended only the application which it hit. */
    public static final long CONTAINED_MEMORY_ERROR = 94;

    /** 45 and 154 only accompany another XID. 162 to 165 are notices about power smoothing. */
    private static final Set<Integer> IGNORE = Set.of(
            37, 38, 43, 44, 45, 63, 66, 67, 92, 93, 106, 107, 108, 121, 137, 141, 152, 153, 154, 157, 160, 161, 162,
            163, 164, 165);

    private static final Set<Integer> RESTART_APP = Set.of(
            8, 11, 13, 25, 31, 32, 39, 40, 41, 60, 68, 69, 70, 71, 72, 75, 76, 77, 80, 82, 83, 84, 85, 86, 88, 89, 94,
            96, 97, 98, 99, 100, 101, 102, 103, 104, 105, 126, 127, 128, 129, 130, 131, 132, 133, 134, 135, 139);

    /** The catalog also lists 109. NVIDIA's device plugin takes that for an application's fault, so the driver decides. */
    private static final Set<Integer> RESET_GPU = Set.of(46, 62, 64, 95, 110, 119, 120, 136, 140, 143, 155, 156, 158);

    private static final Set<Integer> RESTART_MACHINE = Set.of(79, 151);

    private XidCatalog() {}

    /** Empty for an XID whose action depends on details that only the driver has, and for one that is not listed. */
    public static Optional<RecoveryAction> action(long code) {
        int xid = Math.clamp(code, 0, Integer.MAX_VALUE);
        if (IGNORE.contains(xid) || RESTART_APP.contains(xid)) {
            return Optional.of(RecoveryAction.None);
        }
        if (RESET_GPU.contains(xid)) {
            return Optional.of(RecoveryAction.Reset);
        }
        return RESTART_MACHINE.contains(xid) ? Optional.of(RecoveryAction.Reboot) : Optional.empty();
    }
}
