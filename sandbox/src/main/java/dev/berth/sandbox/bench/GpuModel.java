package dev.berth.sandbox.bench;

import dev.berth.agent.gpu.SettingRange;
import dev.berth.agent.power.plan.PowerCeilings;

/** How a GPU answers a setting. */
interface GpuModel {
    /** {@code speed} is 1 on the GPU as found. */
    record Pace(double speed, double watts) {}

    SettingRange range();

    Pace computing(PowerCeilings setting);

    double stalledW(PowerCeilings setting);

    /** The power of a busy job's GPU while a change holds its work up. */
    double changingW(PowerCeilings setting);
}
