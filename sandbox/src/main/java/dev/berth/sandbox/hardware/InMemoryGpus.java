package dev.berth.sandbox.hardware;

import dev.berth.agent.gpu.CardReading;
import dev.berth.agent.gpu.DriverReading;
import dev.berth.agent.gpu.Glance;
import dev.berth.agent.gpu.GpuDriver;
import dev.berth.agent.gpu.GpuProcess;
import dev.berth.sandbox.home.NodeDir;
import java.util.Collections;
import java.util.List;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.function.Function;

/** A node's cards for an agent that shares its JVM, where the NVML library can serve only one node. */
public final class InMemoryGpus implements GpuDriver {
    private final Simctl simctl;
    private final NodeDir node;
    private final DriverReading idle;

    /** The cards give the figures; what runs on them at this moment doesn't matter. */
    public InMemoryGpus(Simctl simctl, NodeDir node, List<Card> cards) {
        this.simctl = simctl;
        this.node = node;
        this.idle = reading(cards, _ -> List.of());
    }

    /** A process shows in the node's {@code /proc} before it takes memory, so a node with none needs no look. */
    @Override
    public DriverReading read() {
        return new KernelFiles(node).pids().isEmpty() ? idle : reading(simctl.smi(List.of(node)), Card::processes);
    }

    @Override
    public List<Glance> glance() {
        return new KernelFiles(node).pids().isEmpty()
                ? Collections.nCopies(idle.cards().size(), new Glance(0, OptionalInt.empty(), OptionalDouble.empty()))
                : List.of();
    }

    private static DriverReading reading(List<Card> cards, Function<Card, List<Card.Holder>> holders) {
        return new DriverReading(
                "in-memory",
                cards.stream().map(card -> measured(card, holders.apply(card))).toList());
    }

    private static CardReading measured(Card card, List<Card.Holder> holders) {
        List<GpuProcess> processes = holders.stream()
                .map(holder -> new GpuProcess(holder.pid(), GpuProcess.Kind.Compute, OptionalLong.of(holder.usedMiB())))
                .toList();
        long usedMiB = holders.stream().mapToLong(Card.Holder::usedMiB).sum();
        return new CardReading.Measured(
                card.index(), card.uuid(), card.model(), card.totalMiB(), card.reservedMiB(), usedMiB, processes);
    }
}
