package dev.berth.cli.model;

import java.util.List;
import java.util.Optional;

/**
 * What the user may list of the cluster's workloads.
 *
 * @param onlyIn the namespace that the list is confined to, if it is
 */
public record VisibleWorkloads(List<WorkloadView> workloads, Optional<String> onlyIn) {}
