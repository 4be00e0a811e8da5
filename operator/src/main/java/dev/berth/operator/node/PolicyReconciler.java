package dev.berth.operator.node;

import dev.berth.api.Conditions;
import dev.berth.api.EnergyAccount;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.PowerPolicy;
import dev.berth.api.PowerPolicyStatus;
import dev.berth.kube.EventPublisher;
import dev.berth.operator.cache.ClusterCache;
import dev.berth.operator.cache.GpuNodeRecord;
import dev.berth.operator.cache.HistoryRecord;
import dev.berth.operator.cache.PolicyRecord;
import dev.berth.operator.cache.RecordReaders;
import dev.berth.operator.client.OperatorEvent;
import dev.berth.operator.usage.PolicyEnergy;
import dev.berth.usage.EnergyTotals;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.EventSourceContext;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.processing.event.ResourceID;
import io.javaoperatorsdk.operator.processing.event.source.EventSource;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/** Says how many nodes a PowerPolicy governs, what they have used, and whether all that it asks for is done. */
@ControllerConfiguration(name = "powerpolicy", generationAwareEventProcessing = false)
public final class PolicyReconciler implements Reconciler<PowerPolicy> {
    private final ClusterCache cache;
    private final EventPublisher events;
    private final InstantSource clock;
    private final CacheEventSource<PowerPolicy> changes = new CacheEventSource<>();

    public PolicyReconciler(ClusterCache cache, EventPublisher events, InstantSource clock) {
        this.cache = cache;
        this.events = events;
        this.clock = clock;
        Function<GpuNodeRecord, List<Object>> counted = node -> List.of(
                Optional.ofNullable(node.spec().policyName()),
                isHealthy(node),
                node.status().energy().size());
        cache.gpuNodes().listen((before, after) -> {
            if (!before.map(counted).equals(after.map(counted))) {
                Stream.of(before, after)
                        .flatMap(node -> node.map(each -> each.spec().policyName()).stream())
                        .forEach(name -> changes.wake(new ResourceID(name)));
            }
        });
    }

    @Override
    public List<EventSource<?, PowerPolicy>> prepareEventSources(EventSourceContext<PowerPolicy> context) {
        return List.of(changes);
    }

    @Override
    public UpdateControl<PowerPolicy> reconcile(PowerPolicy policy, Context<PowerPolicy> context) {
        PolicyRecord record = RecordReaders.policy(policy);
        record.problem()
                .ifPresent(
                        problem -> events.publish(EventPublisher.about(policy), OperatorEvent.PolicyInvalid, problem));
        List<GpuNodeRecord> governed = cache.gpuNodes().records().stream()
                .filter(node -> record.name().equals(node.spec().policyName()))
                .toList();
        List<Condition> previous =
                policy.getStatus() == null ? List.of() : policy.getStatus().conditions();
        PowerPolicyStatus bare = new PowerPolicyStatus(
                governed.size(),
                (int) governed.stream().filter(node -> !isHealthy(node)).count(),
                List.of(ready(record, previous)),
                policy.getMetadata().getGeneration(),
                0,
                0,
                List.of(),
                null);
        List<EnergyAccount> accounts = energyByNode().values().stream()
                .flatMap(List::stream)
                .filter(account -> record.name().equals(account.policy()))
                .toList();
        PowerPolicyStatus status =
                PolicyEnergy.next(Optional.ofNullable(policy.getStatus()), bare, accounts, clock.instant());
        Duration again = PolicyEnergy.untilDue(status, clock.instant());
        if (status.equals(policy.getStatus())) {
            return UpdateControl.<PowerPolicy>noUpdate().rescheduleAfter(again);
        }
        PowerPolicy update = new PowerPolicy();
        update.setMetadata(new ObjectMetaBuilder().withName(record.name()).build());
        update.setStatus(status);
        return UpdateControl.patchStatus(update).rescheduleAfter(again);
    }

    /** The histories are read first, so that no GpuNode is older than its history. */
    private Map<String, List<EnergyAccount>> energyByNode() {
        return EnergyTotals.byNode(
                cache.histories().records().stream().map(HistoryRecord::energy).toList(),
                cache.gpuNodes().records().stream()
                        .map(node -> new EnergyTotals.Present(
                                node.name(), node.uid(), node.status().energy()))
                        .toList());
    }

    private Condition ready(PolicyRecord policy, List<Condition> previous) {
        Instant now = clock.instant();
        if (policy.problem().isPresent()) {
            return Conditions.next(
                    previous, "Ready", false, "Invalid", policy.problem().get(), now);
        }
        return Conditions.next(
                previous, "Ready", true, "Applied", "The policy applies to the nodes that it governs.", now);
    }

    private static boolean isHealthy(GpuNodeRecord node) {
        return Conditions.holds(node.status().conditions(), GpuNodeStatus.READY)
                && Stream.of(GpuNodeStatus.POWER_CONTROL, GpuNodeStatus.CPU_SCHEDULER)
                        .flatMap(type -> Conditions.find(node.status().conditions(), type).stream())
                        .noneMatch(condition -> "False".equals(condition.getStatus()));
    }
}
