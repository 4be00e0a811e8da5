package dev.berth.sandbox.chaos;

/**
 * A time in which a fault kept a component from watching pods, on the monotonic clock of the jobs' records.
 *
 * @param component {@link #API_SERVER}, {@link #OPERATOR}, or the name of the node whose agent was down
 */
record Outage(String component, long startNs, long endNs) {
    static final String API_SERVER = "API server";
    static final String OPERATOR = "operator";

    /** The end of an outage that still lasts. It leaves room to add a margin. */
    static final long OPEN = Long.MAX_VALUE / 2;

    /** No component sees anything while the API server is down. */
    boolean affects(String watcher) {
        return component.equals(watcher) || component.equals(API_SERVER);
    }
}
