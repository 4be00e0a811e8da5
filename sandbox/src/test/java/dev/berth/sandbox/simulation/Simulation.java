package dev.berth.sandbox.simulation;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.sandbox.simulation.Violation.Rule;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One run of the operator and the agents against models of Kubernetes, its users and its faults. See docs/simulation.md. */
final class Simulation {
    private static final Logger LOG = LoggerFactory.getLogger(Simulation.class);

    /** Users act and faults begin during this time. */
    static final int BUSY = 150 * Timeline.SECOND;
    /** Demand is fixed and nothing fails for this long, while the blocked namespaces stay blocked. */
    private static final int STEADY = 200 * Timeline.SECOND;

    private static final int LONGEST_DRAIN = 1200 * Timeline.SECOND;
    /** A run takes far fewer tasks than this, unless a program spins. */
    private static final int MOST_TASKS = 1_000_000;

    private final World world;
    private final Timeline time;
    private final LivenessJudge liveness;
    private Predicate<Violation> fatal = _ -> false;
    private int tasks;

    Simulation(long seed) {
        world = new World(seed);
        time = world.time;
        liveness = new LivenessJudge(world);
    }

    World world() {
        return world;
    }

    /** Ends the run as soon as this rule is broken. */
    void stopAt(Rule rule) {
        fatal = violation -> violation.rule() == rule;
    }

    /** Returns the world as it was left, with its violations and its trace. */
    World run() {
        try (ProgramLog _ = ProgramLog.capture(world)) {
            try {
                runPhases();
            } catch (RuntimeException e) {
                LOG.error("The run ended with an exception", e);
            }
        }
        return world;
    }

    private void runPhases() {
        createCluster();
        OperatorProcess operator = new OperatorProcess(world);
        world.api.webhooks = operator;
        List<AgentProcess> agents = world.machines.stream()
                .map(machine -> new AgentProcess(world, machine))
                .toList();
        operator.start();
        agents.forEach(BerthProcess::start);
        Users users = new Users(world);
        Faults faults = new Faults(world, operator, agents);
        users.plan(BUSY);
        faults.plan(BUSY);
        time.every(Timeline.SECOND, liveness::check);
        time.every(Timeline.SECOND, world.gangs::check);
        runUntil(() -> time.now() > Math.max(BUSY, world.faultsUntil()) + LivenessJudge.RECOVERY);

        long steadySince = time.now();
        for (int count = 0; count < 3; count++) {
            time.after(time.seconds(0, 40), users::submitSmall);
        }
        runUntilSettled(STEADY, 45 * Timeline.SECOND);
        liveness.checkEvictionsStopped(steadySince);

        faults.unblockNamespaces();
        users.deleteServices();
        runUntilSettled(LONGEST_DRAIN, 0);
        if (!isStopped()) {
            liveness.unsettled().forEach((subject, what) -> world.report(Rule.NeverSettled, subject, what));
        }
    }

    private void createCluster() {
        new ControlPlane(world).start();
        for (String name : Users.NAMESPACES) {
            ObjectNode namespace = Kind.Namespace.named("", name);
            namespace.withObject("/metadata/annotations").put("berth.dev/preempts-other-namespaces", "true");
            world.store.create(World.USER, Kind.Namespace, namespace);
        }
        world.teams.create();
        int nodes = time.between(1, 3);
        for (int index = 0; index < nodes; index++) {
            Machine machine = new Machine("node" + index, index == 0 && nodes < 3 ? 2 : 1);
            world.machines.add(machine);
            new Kubelet(world, machine).start();
            ObjectNode node = Kind.Node.named("", machine.name);
            node.withObject("/metadata/labels").put("nvidia.com/gpu.present", "true");
            node.withObject("/status/allocatable")
                    .put("cpu", "64")
                    .put("memory", "256Gi")
                    .put("pods", "110");
            world.store.create(World.USER, Kind.Node, node);
        }
    }

    private void runUntilSettled(int longest, int shortest) {
        long start = time.now();
        do {
            long next = time.now() + 5 * Timeline.SECOND;
            runUntil(() -> time.now() >= next);
        } while (!isStopped()
                && time.now() < start + longest
                && (time.now() < start + shortest || !liveness.unsettled().isEmpty()));
    }

    private boolean isStopped() {
        return world.violations.stream().anyMatch(fatal);
    }

    private void runUntil(BooleanSupplier done) {
        while (!done.getAsBoolean() && !isStopped()) {
            if (++tasks > MOST_TASKS) {
                throw new IllegalStateException("A program spins: the run has taken " + MOST_TASKS + " tasks.");
            }
            time.runNext();
        }
    }
}
