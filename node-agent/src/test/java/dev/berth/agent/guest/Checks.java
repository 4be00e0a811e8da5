package dev.berth.agent.guest;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.PowerPolicySpec.CpuScheduler;

/** Runs the checks of one kind of guest, each on an empty node, and exits 1 if any fails. */
final class Checks {
    private final Guest guest;
    private final String only = System.getProperty("berth.only", "");
    private int passed;
    private int failed;

    private Checks(Guest guest) {
        this.guest = guest;
    }

    public static void main(String[] arguments) {
        Checks checks;
        try (Guest guest = new Guest()) {
            Guest.say(
                    "Linux %s, %d CPUs",
                    System.getProperty("os.version"), Runtime.getRuntime().availableProcessors());
            checks = new Checks(guest);
            if (arguments[0].equals("counted")) {
                new ShareChecks(guest).run(checks);
                new PhaseChecks(guest).run(checks);
                new LifeChecks(guest).run(checks);
            } else {
                new NumaChecks(guest).run(checks);
            }
        }
        Guest.say("%d passed, %d failed", checks.passed, checks.failed);
        System.exit(checks.failed == 0 ? 0 : 1);
    }

    void check(String name, Runnable body) {
        if (!name.contains(only)) {
            return;
        }
        try {
            Guest.say("- %s", name);
            body.run();
            passed++;
        } catch (AssertionError | RuntimeException e) {
            Guest.say("  FAILED");
            e.printStackTrace(System.out);
            failed++;
            guest.pass(CpuScheduler.Default);
        }
        guest.clear();
    }

    static void between(String what, double value, double lowest, double highest) {
        Guest.say("    %s: %.2f", what, value);
        assertThat(value).as(what).isBetween(lowest, highest);
    }
}
