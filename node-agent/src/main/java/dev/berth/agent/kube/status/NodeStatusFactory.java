package dev.berth.agent.kube.status;

import dev.berth.agent.admission.AdmissionPolicy;
import dev.berth.agent.admission.GpuLoad;
import dev.berth.agent.admission.GrantLedger;
import dev.berth.agent.gpu.ComputeMode;
import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.agent.gpu.UnavailableReason;
import dev.berth.agent.kube.StoredGpuNode;
import dev.berth.api.Conditions;
import dev.berth.api.GpuLink;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GpuNodeStatusBuilder;
import dev.berth.api.GpuNodeSummary;
import dev.berth.api.GpuStatus;
import dev.berth.api.GpuStatusBuilder;
import dev.berth.request.Sizes;
import dev.berth.request.Text;
import io.fabric8.kubernetes.api.model.Condition;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** Builds the GpuNode's status. */
public final class NodeStatusFactory {
    private static final int LISTED_UNMANAGED = 8;
    private static final int NAME_LENGTH = 64;
    private static final int MESSAGE_LENGTH = 1000;

    private NodeStatusFactory() {}

    public static GpuNodeStatus of(
            GrantLedger ledger,
            GpuSnapshot snapshot,
            AdmissionPolicy policy,
            StoredGpuNode node,
            List<Condition> proofs,
            Instant now) {
        GpuNodeStatus stored = node.status();
        List<GpuStatus> gpus = snapshot.gpus().stream()
                .map(gpu -> gpu(
                        gpu, new GpuLoad(gpu, ledger), policy, snapshot.links().get(gpu.uuid())))
                .toList();
        List<Condition> conditions = new ArrayList<>(
                List.of(ready(snapshot, stored.conditions(), now), sharing(gpus, policy, stored.conditions(), now)));
        conditions.addAll(proofs);
        if (!policy.overrides().isEmpty()) {
            conditions.add(entriesValid(policy.overrides().errors(), stored.conditions(), now));
        }
        return GpuNodeStatusBuilder.builder()
                .bootId(ledger.bootId())
                .driverVersion(snapshot.driverVersion().orElse(null))
                .gpus(gpus)
                .grants(ledger.answers())
                .conditions(conditions)
                .observedGeneration(node.generation())
                .ignoredProcesses(policy.overrides().ignored())
                .summary(summary(snapshot, ledger, policy))
                .build();
    }

    private static GpuNodeSummary summary(GpuSnapshot snapshot, GrantLedger ledger, AdmissionPolicy policy) {
        long freeMiB = 0;
        for (GpuDevice gpu : snapshot.gpus()) {
            GpuLoad load = new GpuLoad(gpu, ledger);
            freeMiB += policy.closed(gpu, load).isEmpty() ? Math.max(0, load.freeMiB()) : 0;
        }
        long faults = snapshot.gpus().stream()
                .filter(gpu -> policy.problems().containsKey(gpu.uuid()))
                .filter(gpu -> !gpu.failedWith(UnavailableReason.MIG_ENABLED)
                        && !gpu.failedWith(UnavailableReason.MEMORY_NOT_SUPPORTED))
                .count();
        return new GpuNodeSummary(snapshot.gpus().size(), Sizes.formatInGi(freeMiB), (int) faults);
    }

    private static GpuStatus gpu(GpuDevice gpu, GpuLoad load, AdmissionPolicy policy, @Nullable List<GpuLink> links) {
        Optional<String> reason = policy.closed(gpu, load);
        return GpuStatusBuilder.builder()
                .index(gpu.index())
                .uuid(gpu.uuid())
                .model(gpu.model())
                .totalMiB(gpu.memory().totalMiB())
                .usableMiB(gpu.memory().usableMiB())
                .grantedMiB(load.grantedMiB())
                .usedMiB(gpu.memory().usedMiB())
                .otherMiB(load.otherMiB())
                .otherProcesses(load.unmanagedProcesses().stream()
                        .limit(LISTED_UNMANAGED)
                        .map(NodeStatusFactory::unmanaged)
                        .toList())
                .available(reason.isEmpty())
                .reason(reason.or(() -> policy.remark(gpu)).orElse(null))
                .fault(policy.fault(gpu.uuid()).orElse(null))
                .exclusiveProcess(gpu.computeMode() == ComputeMode.EXCLUSIVE_PROCESS)
                .links(links == null ? null : GpuLink.format(links))
                .podProcesses(gpu.processes().stream()
                        .flatMap(process -> podProcess(process).stream())
                        .toList())
                .build();
    }

    private static Optional<GpuStatus.PodProcess> podProcess(GpuProcess process) {
        return process.identity()
                .flatMap(who -> who.cgroup()
                        .map(cgroup -> new GpuStatus.PodProcess(
                                who.id().pid(), who.id().startTicks(), cgroup.podUid())));
    }

    private static Condition entriesValid(List<String> errors, List<Condition> previous, Instant now) {
        return Conditions.next(
                previous,
                GpuNodeStatus.ENTRIES_VALID,
                errors.isEmpty(),
                errors.isEmpty() ? "Valid" : "NotFound",
                errors.isEmpty()
                        ? "No entry of ignoredProcesses or cordonedGpus is in error."
                        : Text.line(String.join(" ", errors), MESSAGE_LENGTH),
                now);
    }

    private static GpuStatus.OtherProcess unmanaged(GpuProcess process) {
        OptionalLong usedMiB = process.listed().usedMiB();
        return new GpuStatus.OtherProcess(
                process.listed().pid(),
                process.identity()
                        .map(who -> Text.line(who.name(), NAME_LENGTH))
                        .orElse(null),
                usedMiB.isPresent() ? usedMiB.getAsLong() : null);
    }

    private static Condition ready(GpuSnapshot snapshot, List<Condition> previous, Instant now) {
        String problems = String.join("; ", snapshot.problems());
        long measured = snapshot.gpus().stream()
                .filter(gpu -> gpu.measured() || gpu.failedWith(UnavailableReason.CLOSED_FOR_RESET))
                .count();
        if (measured > 0) {
            String message = "The agent reads %s %s.".formatted(measured, measured == 1 ? "GPU" : "GPUs");
            return Conditions.next(
                    previous,
                    GpuNodeStatus.READY,
                    true,
                    "CardsRead",
                    problems.isEmpty() ? message : message + " Left out: " + problems,
                    now);
        }
        String reason = snapshot.driverVersion().isPresent() ? "NoCardRead" : "NoDriver";
        return Conditions.next(
                previous,
                GpuNodeStatus.READY,
                false,
                reason,
                problems.isEmpty() ? "The driver lists no GPU." : problems,
                now);
    }

    private static Condition sharing(
            List<GpuStatus> gpus, AdmissionPolicy policy, List<Condition> previous, Instant now) {
        if (policy.devicePlugin()) {
            return Conditions.next(
                    previous,
                    GpuNodeStatus.SHARING,
                    false,
                    "DevicePlugin",
                    "A device plugin or a DRA driver hands out the node's GPUs without asking Berth, which only watches them."
                            + " To share them, turn it off and end its pods. With the GPU Operator, set its value devicePlugin.enabled=false, or for one node the label nvidia.com/gpu.deploy.device-plugin=false.",
                    now);
        }
        return gpus.stream().anyMatch(GpuStatus::available)
                ? Conditions.next(previous, GpuNodeStatus.SHARING, true, "TakingGrants", "The node takes grants.", now)
                : Conditions.next(
                        previous,
                        GpuNodeStatus.SHARING,
                        false,
                        "NoCardAvailable",
                        "No GPU takes grants; see Ready, and each GPU's reason.",
                        now);
    }
}
