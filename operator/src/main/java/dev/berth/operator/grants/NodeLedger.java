package dev.berth.operator.grants;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.Conditions;
import dev.berth.api.GpuNodeSpec;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GpuShare;
import dev.berth.api.Grant;
import dev.berth.api.GrantAnswer;
import dev.berth.api.Pin;
import dev.berth.api.PodRef;
import dev.berth.api.PowerPolicySpec;
import dev.berth.operator.state.BerthPod;
import dev.berth.operator.state.ClusterState;
import dev.berth.operator.state.GpuNodeRecord;
import dev.berth.operator.state.NodeRecord;
import dev.berth.operator.state.PodRecord;
import dev.berth.operator.state.PolicyRecord;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Brings one node's three accounts of its grants together, and finds each grant's next step. */
final class NodeLedger {
    private static final Duration ANSWER_TIMEOUT = Duration.ofSeconds(10);
    private static final Duration LEASE_DURATION = Duration.ofSeconds(40);

    private final NodeRecord node;
    private final Optional<GpuNodeRecord> seen;
    private final ClusterState state;
    private final Memory memory;
    private final boolean selected;
    private final boolean silent;
    private final Map<String, GrantAnswer> answers = new HashMap<>();
    private final Map<String, Grant> grants = new LinkedHashMap<>();
    private final List<PodRef> missing = new ArrayList<>();
    private final List<PodRef> restored = new ArrayList<>();
    private final List<GrantAnswer> refused = new ArrayList<>();
    private final List<Action.OnPod> steps = new ArrayList<>();

    /** {@code pinned} are the pods, not yet ended, whose pins name this node. */
    NodeLedger(NodeRecord node, List<PodRecord> pinned, ClusterState state, Memory memory, Limits limits) {
        String name = node.facts().name();
        this.node = node;
        this.seen = Optional.ofNullable(state.gpuNodes().get(name));
        this.state = state;
        this.memory = memory;
        this.selected = limits.gpuNodes().matches(node.facts().labels());
        boolean lapsed =
                memory.outlasts(LEASE_DURATION, "lease", name, state.leases().getOrDefault(name, ""));
        boolean behind = seen.filter(each -> each.status().observedGeneration() < each.generation()
                        && memory.outlasts(
                                ANSWER_TIMEOUT,
                                "behind",
                                each.uid(),
                                each.status().observedGeneration()))
                .isPresent();
        this.silent = lapsed || behind;
        seen.ifPresent(each -> each.answers().forEach(answer -> answers.put(answer.id(), answer)));
        // A lost GpuNode gets its proposals back too, in case a patch that lifts a gate is still on its way.
        memory.lastSpec(name).ifPresent(spec -> spec.grants().forEach(this::review));
        pinned.forEach(this::restore);
    }

    NodeRecord node() {
        return node;
    }

    GpuNodeStatus status() {
        return seen.map(GpuNodeRecord::status).orElse(GpuNodeStatus.NONE);
    }

    /** The steps for pods: pins and withdrawals. */
    List<Action.OnPod> steps() {
        return steps;
    }

    boolean isAgentSilent() {
        return silent;
    }

    /** Why the node takes no new grants. */
    Optional<String> unavailable() {
        if (!selected) {
            return Optional.of("no longer labelled as a GPU node");
        }
        if (node.devicePlugin()) {
            return Optional.of("it advertises nvidia.com/gpu, so Berth does not share it");
        }
        if (silent) {
            return Optional.of("its agent does not answer");
        }
        return Conditions.holds(status().conditions(), GpuNodeStatus.READY)
                ? Optional.empty()
                : Optional.of("its agent is not ready");
    }

    PowerPolicySpec policy() {
        return governing().map(PolicyRecord::spec).orElse(PowerPolicySpec.DEFAULTS);
    }

    List<Booking> bookings() {
        List<Booking> bookings = new ArrayList<>();
        grants.values()
                .forEach(grant -> bookings.add(new Booking(grant, true, Optional.ofNullable(answers.get(grant.id())))));
        for (GrantAnswer answer : answers.values()) {
            if (answer.accepted() && !grants.containsKey(answer.id())) {
                List<GpuShare> gpus = answer.gpus().stream()
                        .map(use -> new GpuShare(use.uuid(), use.vramMiB()))
                        .toList();
                bookings.add(new Booking(
                        new Grant(answer.id(), answer.pod(), gpus, answer.exclusive(), 0, false),
                        false,
                        Optional.of(answer)));
            }
        }
        return bookings;
    }

    /** The write, if any, that makes the GpuNode's spec what it should be with these new grants added. */
    Optional<Action> write(List<Grant> proposals) {
        List<Grant> all =
                Stream.concat(grants.values().stream(), proposals.stream()).toList();
        GpuNodeSpec own =
                new GpuNodeSpec(all, governing().map(PolicyRecord::name).orElse(null), policy(), node.devicePlugin());
        GpuNodeSpec spec = memory.lastSpec(node.facts().name())
                .map(own::withAdministratorsFieldsOf)
                .orElse(own);
        if (seen.filter(each -> each.spec().equals(spec)).isPresent()) {
            return selected || !all.isEmpty() ? Optional.empty() : seen.map(Action.DeleteNode::new);
        }
        return seen.isEmpty() && !selected && all.isEmpty()
                ? Optional.empty()
                : Optional.of(new Action.WriteNode(node, seen, spec, missing, restored, refused));
    }

    private Optional<PolicyRecord> governing() {
        return PolicyRecord.governing(state.policies(), node.facts());
    }

    private void review(Grant grant) {
        PodRecord pod = state.pods().get(grant.pod().uid());
        if (pod == null) {
            missing.add(grant.pod());
        } else if (pod.gated() && !pod.ended()) {
            reviewProposal(grant, pod);
        } else if (!pod.ended()
                && pod.pin().map(pin -> pin.grantId().equals(grant.id())).orElse(true)) {
            grants.put(grant.id(), grant);
        }
    }

    private void reviewProposal(Grant grant, PodRecord pod) {
        long epoch = pod.berth().orElseThrow().epoch();
        GrantAnswer answer = answers.get(grant.id());
        if (grant.epoch() < epoch) {
            return;
        }
        if (answer != null && !answer.accepted()) {
            refused.add(answer);
            memory.refused(pod.ref(), node.facts().name(), requireNonNullElse(answer.refusal(), ""));
            return;
        }
        grants.put(grant.id(), grant);
        if (grant.epoch() > epoch || !pod.live()) {
            return;
        }
        if (answer != null) {
            steps.add(new Action.PinPod(pod, new Pin(grant.id(), node.facts().name(), grant.gpus()), status().gpus()));
        } else if (silent) {
            steps.add(new Action.Withdraw(pod, "the agent on " + node.facts().name() + " does not answer"));
        }
    }

    /** A pod whose gate is lifted holds its grant, whatever the spec and the agent have forgotten. */
    private void restore(PodRecord pod) {
        Pin pin = pod.pin().orElseThrow();
        GrantAnswer answer = answers.get(pin.grantId());
        Grant known = grants.get(pin.grantId());
        boolean inDoubt = seen.isEmpty() || (answer != null && !answer.accepted());
        if (known == null || (inDoubt && !known.restored())) {
            BerthPod berth = pod.berth().orElseThrow();
            grants.put(
                    pin.grantId(),
                    new Grant(
                            pin.grantId(),
                            pod.ref(),
                            pin.gpus(),
                            berth.request().exclusive(),
                            berth.epoch(),
                            true));
            restored.add(pod.ref());
        }
    }
}
