package dev.berth.agent.app;

import static dev.berth.agent.app.FakeDriver.GPUS;
import static dev.berth.agent.app.FakeDriver.USABLE_MIB;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Grant;
import dev.berth.api.GrantAnswer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

/** An operator that proposes without looking, and starts whatever the stored status accepts. */
class NoOverbookingTest {
    private static final int MAX_PODS = 3;

    enum Move {
        PROPOSE,
        LIFT_GATES,
        START,
        END,
        EXIT,
        WITHDRAW,
        RESTART,
        RECREATE,
        SPOIL_WRITE,
        FLIP_GPU
    }

    record Step(Move move, int dice, boolean agentLooks) {}

    private final List<Grant> lifted = new ArrayList<>();
    private final Map<Long, Grant> processes = new TreeMap<>();
    private final Map<String, Boolean> answered = new HashMap<>();
    private AgentRig rig;
    private int serial;

    @Provide
    Arbitrary<List<Step>> steps() {
        Arbitrary<Move> moves = Arbitraries.oneOf(
                Arbitraries.of(Move.class), Arbitraries.of(Move.PROPOSE, Move.LIFT_GATES, Move.START, Move.END));
        return Combinators.combine(moves, Arbitraries.integers().between(0, 9999), Arbitraries.of(true, true, false))
                .as(Step::new)
                .list()
                .ofMinSize(30)
                .ofMaxSize(120);
    }

    @Property(seed = "20261225", tries = 250)
    void noSequenceOverbooksAGpuOrChangesAnAnswer(@ForAll("steps") List<Step> steps) throws IOException {
        Path root = Files.createTempDirectory("berth-agent");
        try {
            lifted.clear();
            processes.clear();
            answered.clear();
            serial = 0;
            rig = new AgentRig(root);
            rig.cluster.configure("0Mi", MAX_PODS, false);
            for (Step step : steps) {
                make(step.move(), step.dice());
                if (step.agentLooks()) {
                    rig.pass();
                }
                GPUS.forEach(this::checkGpu);
                rig.cluster
                        .status()
                        .grants()
                        .forEach(answer -> assertThat(answered.computeIfAbsent(answer.id(), _ -> answer.accepted()))
                                .isEqualTo(answer.accepted()));
            }
            rig.cluster.nextWrite = FakeCluster.Fault.NONE;
            rig.passAfter(Duration.ofMinutes(1));
            assertThat(rig.cluster.status().grants())
                    .extracting(GrantAnswer::id)
                    .containsAll(rig.cluster.grants().stream().map(Grant::id).toList());
        } finally {
            try (Stream<Path> files = Files.walk(root)) {
                files.sorted(Comparator.reverseOrder())
                        .forEach(file -> file.toFile().delete());
            }
        }
    }

    private void make(Move move, int dice) {
        switch (move) {
            case PROPOSE -> rig.cluster.propose(newGrant(new Random(dice)));
            case LIFT_GATES ->
                lifted.addAll(rig.cluster.grants().stream()
                        .filter(grant ->
                                !lifted.contains(grant) && rig.accepted().contains(grant.id()))
                        .toList());
            case START ->
                pick(lifted, dice)
                        .filter(grant -> !processes.containsValue(grant))
                        .ifPresent(grant -> {
                            long pid = ++serial;
                            rig.cluster.bind(grant);
                            rig.run(grant, pid, usedMiB(grant));
                            processes.put(pid, grant);
                        });
            case END ->
                pick(lifted, dice).ifPresent(grant -> {
                    lifted.remove(grant);
                    rig.cluster.end(grant);
                });
            case EXIT ->
                pick(List.copyOf(processes.keySet()), dice).ifPresent(pid -> {
                    processes.remove(pid);
                    rig.driver.free(pid);
                });
            case WITHDRAW ->
                pick(rig.cluster.grants(), dice)
                        .filter(grant -> !lifted.contains(grant))
                        .ifPresent(grant -> rig.cluster.withdraw(grant.id()));
            case RESTART -> rig.restart();
            case RECREATE -> {
                if (dice % 2 == 0) {
                    rig.restart();
                }
                // Bound pods are left to the agent, which finds their pins by itself.
                lifted.replaceAll(AgentRig::restored);
                processes.replaceAll(
                        (_, grant) -> lifted.contains(AgentRig.restored(grant)) ? AgentRig.restored(grant) : grant);
                rig.cluster.recreate(lifted.stream()
                        .filter(grant -> !rig.cluster.pods.containsKey(grant.id()))
                        .toList());
            }
            case SPOIL_WRITE ->
                rig.cluster.nextWrite =
                        pick(List.of(FakeCluster.Fault.values()), dice).orElseThrow();
            case FLIP_GPU -> {
                if (!rig.driver.lost.remove(AgentRig.A)) {
                    rig.driver.lost.add(AgentRig.A);
                }
            }
        }
    }

    private Grant newGrant(Random dice) {
        String[] gpus = List.of(
                        new String[] {AgentRig.A}, new String[] {AgentRig.B}, new String[] {AgentRig.A, AgentRig.B})
                .get(dice.nextInt(3));
        Grant grant = AgentRig.grant("g" + ++serial, 2048L * dice.nextInt(1, 9), gpus);
        return dice.nextInt(8) == 0 ? AgentRig.exclusive(grant) : grant;
    }

    private void checkGpu(String gpu) {
        // A live pod may grow to its grant at any time. One that has ended holds only what its process does.
        long heldMiB = Stream.concat(lifted.stream(), processes.values().stream())
                .distinct()
                .filter(grant -> isOn(gpu, grant))
                .mapToLong(grant ->
                        lifted.contains(grant) ? grant.gpus().getFirst().vramMiB() : usedMiB(grant))
                .sum();
        assertThat(heldMiB).isLessThanOrEqualTo(USABLE_MIB);
        List<Grant> here = lifted.stream().filter(grant -> isOn(gpu, grant)).toList();
        assertThat(here).hasSizeLessThanOrEqualTo(here.stream().anyMatch(Grant::exclusive) ? 1 : MAX_PODS);
    }

    private static boolean isOn(String gpu, Grant grant) {
        return grant.gpus().stream().anyMatch(share -> share.uuid().equals(gpu));
    }

    private static long usedMiB(Grant grant) {
        return grant.gpus().getFirst().vramMiB() / 2;
    }

    private static <T> Optional<T> pick(List<T> items, int dice) {
        return items.isEmpty() ? Optional.empty() : Optional.of(items.get(dice % items.size()));
    }
}
