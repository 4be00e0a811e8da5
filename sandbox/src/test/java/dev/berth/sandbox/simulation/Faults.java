package dev.berth.sandbox.simulation;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.ObjLongConsumer;

/** All that goes wrong. Each seed has only some kinds of fault, and some seeds have none. */
final class Faults {
    private static final String ACTOR = "fault";

    private final World world;
    private final Timeline time;
    private final BerthProcess operator;
    private final List<? extends BerthProcess> agents;

    /** The agents are in the order of the world's machines. */
    Faults(World world, BerthProcess operator, List<? extends BerthProcess> agents) {
        this.world = world;
        this.time = world.time;
        this.operator = operator;
        this.agents = agents;
    }

    /** Plans the faults that begin before this time. */
    void plan(int until) {
        if (time.chance(50)) {
            time.after(time.between(0, until / 2), this::blockNamespaces);
        }
        int percent = time.pick(List.of(0, 25, 50, 75));
        BiConsumer<Integer, Runnable> sometimes = (most, fault) -> {
            for (int count = time.chance(percent) ? time.between(1, most) : 0; count > 0; count--) {
                time.after(time.between(Timeline.SECOND, until), fault);
            }
        };
        sometimes.accept(4, () -> crash(operator, Occurrence.OperatorCrash));
        sometimes.accept(4, () -> crash(time.pick(agents), Occurrence.AgentCrash));
        sometimes.accept(4, () -> withConnection("fails requests", 40, Connection::makeFlaky));
        sometimes.accept(12, () -> withConnection("stalls a watch", 20, this::stallWatch));
        sometimes.accept(1, () -> withConnection("is cut off", 60, Connection::cut));
        sometimes.accept(2, this::outage);
        sometimes.accept(3, this::fillGpu);
        sometimes.accept(1, this::deleteGpuNode);
        sometimes.accept(1, this::failNode);
    }

    void unblockNamespaces() {
        world.trace.add(ACTOR, "the blocked namespaces work again");
        if (world.api.blocks(FakeApiServer.QUOTA_NAMESPACE)) {
            world.noteFault(time.now());
        }
        world.api.quotaFull = false;
        world.api.otherWebhook = FakeApiServer.OtherWebhook.Allows;
    }

    /** This is not noted as a fault, because it excuses no delay of any other namespace. */
    private void blockNamespaces() {
        world.count(Occurrence.BlockedNamespace);
        world.api.quotaFull = true;
        world.api.otherWebhook =
                time.chance(50) ? FakeApiServer.OtherWebhook.Refuses : FakeApiServer.OtherWebhook.Hangs;
        world.trace.add(ACTOR, "the quota is full, and the other webhook " + world.api.otherWebhook);
    }

    private void crash(BerthProcess process, Occurrence occurrence) {
        int down = time.chance(60) ? time.seconds(0, 3) : time.seconds(3, 60);
        Runnable crash = () -> {
            world.count(occurrence);
            process.crash(down);
        };
        if (time.chance(30)) {
            crash.run();
        } else {
            process.connection().ifPresent(connection -> {
                connection.crashAfterWrites(time.between(1, 8), crash);
                time.after(30 * Timeline.SECOND, () -> connection.crashAfterWrites(0, crash));
            });
        }
    }

    private void withConnection(String what, int mostSeconds, ObjLongConsumer<Connection> fault) {
        BerthProcess process = time.chance(60) ? operator : time.pick(agents);
        long until = begin(process.name + " " + what, time.seconds(1, mostSeconds));
        process.connection().ifPresent(connection -> fault.accept(connection, until));
    }

    private void stallWatch(Connection connection, long until) {
        Watch watch = time.pick(connection.watches());
        world.trace.add(ACTOR, "the stalled watch is that of " + watch.kind());
        watch.stall(until, time.chance(50));
    }

    private void outage() {
        world.count(Occurrence.Outage);
        world.api.downUntil = Math.max(world.api.downUntil, begin("the API server is down", time.seconds(2, 60)));
    }

    /** An unmanaged process takes nearly all that is free, which calls for emergency checkpoints. */
    private void fillGpu() {
        Machine machine = time.pick(world.machines);
        String gpu = time.pick(machine.gpus);
        if (machine.up && machine.programsOn(gpu).findAny().isPresent() && machine.freeMiB(gpu) > 200) {
            machine.unmanagedMiB.merge(gpu, machine.freeMiB(gpu) - 100, Integer::sum);
            time.at(
                    begin("an unmanaged process fills " + gpu, time.seconds(2, 25)),
                    () -> machine.unmanagedMiB.remove(gpu));
        }
    }

    private void deleteGpuNode() {
        world.whenApiIsUp(
                0,
                () -> world.store
                        .get(Kind.GpuNode, time.pick(world.machines).name)
                        .ifPresent(node -> {
                            world.noteFault(time.now());
                            world.store.delete(ACTOR, node);
                        }));
    }

    /** The node loses power, is tainted as unreachable and then as out of service, and returns with a new boot ID. */
    private void failNode() {
        int index = time.between(0, agents.size() - 1);
        Machine machine = world.machines.get(index);
        world.count(Occurrence.NodeFailure);
        begin(machine.name + " loses power", 0);
        machine.powerOff();
        agents.get(index).crash(60 * Timeline.SECOND);
        world.whenApiIsUp(40 * Timeline.SECOND, () -> {
            taint(machine, "node.kubernetes.io/unreachable");
            world.whenApiIsUp(time.seconds(1, 20), () -> {
                taint(machine, ControlPlane.OUT_OF_SERVICE);
                reviveOnceEmpty(machine, agents.get(index));
            });
        });
    }

    private void reviveOnceEmpty(Machine machine, BerthProcess agent) {
        world.noteFault(time.now() + 20 * Timeline.SECOND);
        world.whenApiIsUp(20 * Timeline.SECOND, () -> {
            if (world.store.list(Kind.Pod).stream()
                    .anyMatch(pod -> pod.nodeName().equals(machine.name) && !pod.ended())) {
                reviveOnceEmpty(machine, agent);
                return;
            }
            begin(machine.name + " is back", 0);
            machine.up = true;
            agent.start();
            editNode(machine, json -> json.putObject("spec"));
        });
    }

    private void taint(Machine machine, String key) {
        editNode(
                machine,
                json -> json.withArray("/spec/taints")
                        .addObject()
                        .put("key", key)
                        .put("effect", "NoExecute"));
    }

    private void editNode(Machine machine, Consumer<ObjectNode> edit) {
        world.store.update(ACTOR, world.store.get(Kind.Node, machine.name).orElseThrow(), edit);
    }

    /** Returns when the fault ends. */
    private long begin(String what, int millis) {
        world.trace.add(ACTOR, what + (millis > 0 ? " for " + millis + " ms" : ""));
        world.noteFault(time.now() + millis);
        return time.now() + millis;
    }
}
