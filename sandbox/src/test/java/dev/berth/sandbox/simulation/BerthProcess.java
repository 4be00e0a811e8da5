package dev.berth.sandbox.simulation;

import java.time.Instant;
import java.util.Optional;

/** The operator or an agent, through its crashes and restarts. Each run has a connection of its own and a new memory. */
abstract class BerthProcess {
    final World world;
    final String name;
    private Connection connection;
    private long wakeAt = Long.MAX_VALUE;
    private long downUntil;

    BerthProcess(World world, String name) {
        this.world = world;
        this.name = name;
    }

    /** Builds the program anew, and fills its caches. */
    abstract void boot(Connection fresh);

    /** Lets the program do all that is due, and returns when it next wants to run. */
    abstract Optional<Instant> step();

    boolean canStart() {
        return true;
    }

    Optional<Connection> connection() {
        return Optional.ofNullable(connection).filter(open -> !open.isClosed());
    }

    void start() {
        world.whenApiIsUp(downUntil - world.time.now(), () -> {
            if (canStart() && connection().isEmpty() && world.time.now() >= downUntil) {
                world.trace.add(name, "starts");
                connection = new Connection(world, name);
                boot(connection);
                wake();
            }
        });
    }

    void crash(int downMillis) {
        world.trace.add(name, "crashes");
        connection().ifPresent(Connection::close);
        downUntil = Math.max(downUntil, world.time.now() + downMillis);
        world.noteFault(downUntil);
        start();
    }

    void wake() {
        wakeAt(world.time.now());
    }

    private void wakeAt(long time) {
        if (time < wakeAt) {
            wakeAt = time;
            world.time.at(time, () -> {
                if (wakeAt == time) {
                    wakeAt = Long.MAX_VALUE;
                    connection()
                            .flatMap(_ -> step())
                            .ifPresent(next -> wakeAt(Math.max(world.time.now() + 1, Timeline.timeOf(next))));
                }
            });
        }
    }
}
