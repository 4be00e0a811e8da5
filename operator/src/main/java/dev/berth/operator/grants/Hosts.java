package dev.berth.operator.grants;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.Alarm;
import dev.berth.api.Displacement;
import dev.berth.api.DisruptionCause;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GpuShare;
import dev.berth.api.GpuStatus;
import dev.berth.api.Grant;
import dev.berth.api.GrantAnswer;
import dev.berth.operator.planning.Card;
import dev.berth.operator.planning.Holder;
import dev.berth.operator.planning.Host;
import dev.berth.operator.planning.Rank;
import dev.berth.operator.state.BerthPod;
import dev.berth.operator.state.BudgetRecord;
import dev.berth.operator.state.ClusterState;
import dev.berth.operator.state.PodRecord;
import dev.berth.request.Sizes;
import dev.berth.request.Text;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Turns the nodes' ledgers into the planner's hosts. */
final class Hosts {
    private final ClusterState state;
    private final Memory memory;
    private final Limits limits;
    private final Instant now;
    private final Map<String, List<BudgetRecord>> budgets;

    Hosts(ClusterState state, Memory memory, Limits limits, Instant now) {
        this.state = state;
        this.memory = memory;
        this.limits = limits;
        this.now = now;
        this.budgets = state.budgets().stream().collect(Collectors.groupingBy(BudgetRecord::namespace));
    }

    Host of(NodeLedger ledger) {
        Set<String> overrun = overrunCards(ledger);
        return new Host(
                ledger.node().facts(),
                cards(ledger.status()),
                ledger.bookings().stream()
                        .map(booking -> holder(booking, overrun))
                        .toList(),
                ledger.policy().maxPodsPerGpu(),
                ledger.unavailable());
    }

    List<String> budgetsOver(PodRecord pod) {
        return budgets.getOrDefault(pod.ref().namespace(), List.of()).stream()
                .filter(budget -> budget.pods().matches(pod.footprint().labels()))
                .map(BudgetRecord::key)
                .toList();
    }

    static List<Card> cards(GpuNodeStatus status) {
        return status.gpus().stream().map(Hosts::card).toList();
    }

    private static Card card(GpuStatus gpu) {
        String processes = gpu.otherProcesses().stream()
                .limit(3)
                .map(process ->
                        "pid " + process.pid() + (process.name() == null ? "" : " " + Text.quote(process.name())))
                .collect(Collectors.joining(", "));
        String others = gpu.otherMiB() == 0
                ? ""
                : Sizes.format(gpu.otherMiB()) + " is held outside Berth"
                        + (processes.isEmpty() ? "" : ", by " + processes);
        return new Card(
                gpu.index(),
                gpu.uuid(),
                gpu.model(),
                gpu.usableMiB(),
                gpu.otherMiB(),
                others,
                gpu.available() ? Optional.empty() : Optional.of(requireNonNullElse(gpu.reason(), "no reason given")));
    }

    /** The cards whose figures include memory that a pod should not hold. One that strays may be on any card. */
    private static Set<String> overrunCards(NodeLedger ledger) {
        Set<String> cards = new HashSet<>();
        for (GrantAnswer answer : ledger.status().grants()) {
            answer.gpus().stream().filter(Hosts::isOver).forEach(use -> cards.add(use.uuid()));
            if (answer.alarm() != null && answer.alarm().cause() == DisruptionCause.VramOverrun) {
                ledger.status().gpus().stream()
                        .filter(gpu -> gpu.podProcesses().stream()
                                .anyMatch(process ->
                                        process.podUid().equals(answer.pod().uid())))
                        .forEach(gpu -> cards.add(gpu.uuid()));
            }
        }
        return cards;
    }

    private static boolean isOver(GrantAnswer.Use use) {
        return Alarm.isOverrun(use.usedMiB(), use.vramMiB());
    }

    private Holder holder(Booking booking, Set<String> overrunCards) {
        Grant grant = booking.grant();
        Map<String, Long> booked = new HashMap<>();
        grant.gpus().forEach(gpu -> booked.put(gpu.uuid(), gpu.vramMiB()));
        booking.answer()
                .ifPresent(answer -> answer.gpus().forEach(use -> booked.merge(use.uuid(), use.usedMiB(), Math::max)));
        Optional<PodRecord> pod = state.pod(grant.pod().uid()).filter(_ -> booking.inForce());
        Optional<BerthPod> berth = pod.flatMap(PodRecord::berth);
        // Room that an offender has taken is not to be won back from its neighbour.
        boolean shielded = booked.keySet().stream().anyMatch(overrunCards::contains)
                && booking.answer().stream()
                        .flatMap(answer -> answer.gpus().stream())
                        .noneMatch(Hosts::isOver);
        return new Holder(
                grant.id(),
                grant.pod(),
                berth.map(BerthPod::rank)
                        .orElseGet(() -> new Rank(
                                Integer.MAX_VALUE, Instant.EPOCH, grant.pod().uid())),
                booked,
                grant.gpus().stream().mapToLong(GpuShare::vramMiB).sum(),
                grant.exclusive(),
                pod.filter(each -> !limits.isGoing(each, now))
                        .map(this::staying)
                        .map(standing ->
                                shielded && standing == Holder.Standing.PREEMPTIBLE ? Holder.Standing.FIXED : standing)
                        .orElseGet(() -> going(grant, pod)),
                // An unready pod draws on no budget. Whether it may go all the same is left to the dry run.
                pod.filter(each -> each.live()
                                && berth.filter(its -> its.health().ready()).isPresent())
                        .map(this::budgetsOver)
                        .orElse(List.of()));
    }

    /** Room is expected to come free until the release timeout has passed. After that, newcomers try elsewhere. */
    private Holder.Standing going(Grant grant, Optional<PodRecord> pod) {
        boolean inGrace = pod.flatMap(PodRecord::deleteBy).filter(now::isBefore).isPresent();
        return !inGrace && memory.outlasts(limits.releaseTimeout(), "going", grant.id())
                ? Holder.Standing.FIXED
                : Holder.Standing.LEAVING;
    }

    private Holder.Standing staying(PodRecord pod) {
        Optional<DisruptionCause> asked = pod.displacement()
                .filter(record -> !record.cancelled())
                .map(Displacement::cause)
                .filter(cause -> cause != DisruptionCause.CheckpointRequested);
        if (asked.filter(cause -> cause != DisruptionCause.Preempted).isPresent()) {
            return Holder.Standing.LEAVING;
        }
        if (pod.berth().filter(BerthPod::preemptible).isEmpty()) {
            return Holder.Standing.FIXED;
        }
        if (memory.isProtected(pod.ref().uid())) {
            return Holder.Standing.PROTECTED;
        }
        return asked.isPresent() ? Holder.Standing.CHECKPOINTING : Holder.Standing.PREEMPTIBLE;
    }
}
