package dev.berth.operator.planning;

/** Makes plans. From one to the next it keeps only the mix of requests, the sums that it has done for that mix, and why waiters were refused. */
public final class Planner {
    private final Strategy strategy;
    private final Mix mix = new Mix();
    private final Prospects prospects = new Prospects();
    private final Refusals refusals = new Refusals();

    public Planner(Strategy strategy) {
        this.strategy = strategy;
    }

    /** The plan stands until the next is made. */
    public Plan plan(Snapshot snapshot) {
        mix.recount(snapshot.running());
        prospects.age();
        refusals.beginPlan();
        return new Plan(snapshot, strategy, mix, prospects, refusals);
    }
}
