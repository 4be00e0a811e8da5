package dev.berth.sandbox.bench;

import dev.berth.agent.gpu.CardRange;
import dev.berth.agent.power.CardSetting;

/** How a card answers a setting. */
interface Physics {
    /** {@code speed} is 1 on the card as found. */
    record Pace(double speed, double watts) {}

    CardRange range();

    Pace computing(CardSetting setting);

    double stalledW(CardSetting setting);

    /** The power of a busy job's card while a change holds its work up. */
    double changingW(CardSetting setting);
}
