package dev.berth.operator.node;

import dev.berth.kube.EventPublisher;
import dev.berth.operator.client.OperatorEvent;
import io.fabric8.kubernetes.api.model.ServiceAccount;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import io.javaoperatorsdk.operator.api.config.informer.InformerEventSourceConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.EventSourceContext;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.processing.event.source.EventSource;
import io.javaoperatorsdk.operator.processing.event.source.informer.InformerEventSource;
import java.util.List;
import java.util.Objects;

/** Applies the DaemonSet for as long as the agents' service account exists, and undoes changes to it. */
@ControllerConfiguration(name = "agents", generationAwareEventProcessing = false)
public final class AgentsReconciler implements Reconciler<ServiceAccount> {
    private final AgentDaemonSet daemonSet;
    private final AgentPodOptions options;
    private final EventPublisher events;

    public AgentsReconciler(AgentDaemonSet daemonSet, AgentPodOptions options, EventPublisher events) {
        this.options = options;
        this.daemonSet = daemonSet;
        this.events = events;
    }

    @Override
    public List<EventSource<?, ServiceAccount>> prepareEventSources(EventSourceContext<ServiceAccount> context) {
        return List.of(new InformerEventSource<>(
                InformerEventSourceConfiguration.from(DaemonSet.class, ServiceAccount.class)
                        .withNamespacesInheritedFromController()
                        .withOnUpdateFilter((now, before) -> !Objects.equals(
                                now.getMetadata().getGeneration(),
                                before.getMetadata().getGeneration()))
                        .build(),
                context));
    }

    @Override
    public UpdateControl<ServiceAccount> reconcile(ServiceAccount account, Context<ServiceAccount> context) {
        if (account.getMetadata().getName().equals(AgentDaemonSet.NAME)) {
            DaemonSet desired = daemonSet.desired(account);
            options.applyTo(desired.getSpec().getTemplate());
            DaemonSet applied = context.getClient()
                    .resource(desired)
                    .fieldManager("berth")
                    .forceConflicts()
                    .serverSideApply();
            events.publish(
                    EventPublisher.about(applied),
                    OperatorEvent.AgentsDeployed,
                    "The agents run the image " + daemonSet.image() + ".");
        }
        return UpdateControl.noUpdate();
    }
}
