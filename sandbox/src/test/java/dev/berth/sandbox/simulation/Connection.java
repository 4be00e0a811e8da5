package dev.berth.sandbox.simulation;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** The link between one run of a Berth program and the API server. A crash closes it. */
final class Connection {
    private static final int TIMEOUT = 15 * Timeline.SECOND;

    private final World world;
    private final Timeline time;
    private final String user;
    private final List<Watch> watches = new ArrayList<>();
    private boolean closed;
    private long flakyUntil;
    private long cutUntil;
    private int writesUntilCrash;
    private Runnable crash;

    Connection(World world, String user) {
        this.world = world;
        this.time = world.time;
        this.user = user;
    }

    /** Delivers what exists now at once, and each later change after a delay. */
    void watch(Kind kind, Predicate<ApiObject> filter, Watch.Handler handler) {
        Watch watch = new Watch(world, this, kind, filter, handler);
        watches.add(watch);
        watch.start();
    }

    /** Exactly one answer comes, on a later task, unless the program crashes first. */
    void send(Request request, Consumer<Response> handler) {
        if (closed) {
            return;
        }
        boolean[] answered = {false};
        Consumer<Response> reply = response -> {
            if (!closed && !answered[0]) {
                answered[0] = true;
                if (!response.ok()) {
                    world.trace.add(user, request + " -> " + response.code());
                }
                handler.accept(response);
            }
        };
        time.after(TIMEOUT, () -> reply.accept(Response.NONE));
        switch (time.now() < flakyUntil ? time.between(0, 11) : -1) {
            case 0 -> fail(reply, Response.error(500, "InternalError", "etcdserver: leader changed"));
            case 1 -> fail(reply, Response.error(429, "TooManyRequests", "Too many requests, please try again later."));
            case 2 -> world.count(Occurrence.HungRequest);
            case 3 -> {
                world.count(Occurrence.LostReply);
                deliver(request, latency(), _ -> reply.accept(Response.NONE));
            }
            // This one can be stored after the program has given up on it.
            case 4 -> deliver(request, time.seconds(1, 20), reply);
            default -> deliver(request, latency(), reply);
        }
        if (!request.method().equals("GET") && --writesUntilCrash == 0) {
            // What has been sent still arrives, but the program sends nothing more and hears no answer.
            close();
            time.after(0, crash);
        }
    }

    private void fail(Consumer<Response> reply, Response response) {
        world.count(Occurrence.FailedRequest);
        time.after(latency(), () -> reply.accept(response));
    }

    private void deliver(Request request, int delay, Consumer<Response> reply) {
        time.after(delay, () -> {
            if (isReachable()) {
                world.api.serve(user, request, response -> time.after(latency(), () -> reply.accept(response)));
            } else {
                reply.accept(Response.NONE);
            }
        });
    }

    int latency() {
        return time.chance(95) ? time.between(1, 10) : time.between(10, 200);
    }

    boolean isReachable() {
        return world.api.isUp() && time.now() >= cutUntil;
    }

    boolean isOfAgent() {
        return !user.equals(World.OPERATOR);
    }

    boolean isClosed() {
        return closed;
    }

    /** Whether the program has crashed, or was cut off from an API server that served others, since this time. */
    boolean wasLostSince(long since) {
        return closed || cutUntil >= since;
    }

    List<Watch> watches() {
        return watches;
    }

    void close() {
        closed = true;
    }

    void crashAfterWrites(int writes, Runnable action) {
        writesUntilCrash = writes;
        crash = action;
    }

    void makeFlaky(long until) {
        flakyUntil = Math.max(flakyUntil, until);
    }

    void cut(long until) {
        cutUntil = Math.max(cutUntil, until);
    }
}
