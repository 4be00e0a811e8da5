package dev.berth.agent.ledger;

import dev.berth.agent.gpu.ComputeMode;
import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.gpu.Unavailable;
import dev.berth.agent.process.Identity;
import dev.berth.agent.process.Occupant;
import dev.berth.api.GpuFault;
import dev.berth.api.GpuNodeSpec;
import dev.berth.api.GrantAnswer;
import dev.berth.api.PowerPolicySpec;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * What stands in the way of admission, memory apart.
 *
 * @param strangersBlock the policy's {@code unmanagedProcesses} is {@code Block}
 * @param problems by UUID
 */
public record Rules(
        int maxPodsPerGpu,
        boolean devicePlugin,
        boolean strangersBlock,
        Map<String, HealthProblem> problems,
        Entries entries) {
    private static final int LISTED_PIDS = 16;

    /** Servers that a driver may list as compute processes. The kernel cuts a name to 15 characters. */
    private static final Set<String> SERVERS =
            Set.of("nvidia-cuda-mps", "X", "Xorg", "Xwayland", "gnome-shell", "kwin_wayland", "kwin_x11");

    public static Rules of(GpuNodeSpec spec, Map<String, HealthProblem> problems, Entries entries) {
        PowerPolicySpec policy = spec.policyOrDefaults();
        return new Rules(
                policy.maxPodsPerGpu(),
                spec.devicePlugin(),
                policy.unmanagedProcesses() == PowerPolicySpec.Unmanaged.Block,
                problems,
                entries);
    }

    /** Why the card takes no new grants, as the status spells it. */
    public Optional<String> closed(Card card, CardLoad load) {
        HealthProblem problem = problems.get(card.uuid());
        if (problem != null) {
            return Optional.of(problem.reason());
        }
        if (devicePlugin) {
            return Optional.of(Unavailable.DEVICE_PLUGIN.code());
        }
        if (card.computeMode() == ComputeMode.PROHIBITED) {
            return Optional.of(Unavailable.COMPUTE_PROHIBITED.code());
        }
        if (entries.cordoned().contains(card.uuid())) {
            return Optional.of(Unavailable.CORDONED.code());
        }
        if (card.computeMode() == ComputeMode.EXCLUSIVE_PROCESS) {
            // No pod could start beside such a process, whether or not it is ignored.
            return listed(load.strangers().stream()
                            .map(Occupant::listed)
                            .filter(process -> process.kind() != GpuProcess.Kind.Graphics)
                            .map(GpuProcess::pid)
                            .sorted()
                            .toList())
                    .map(list -> "%s(pid=%s)".formatted(Unavailable.EXCLUSIVE_PROCESS.code(), list));
        }
        List<Long> ignored = entries.ignoredOn(card);
        List<Long> pids = load.strangers().stream()
                .filter(stranger -> strangersBlock && computes(stranger))
                .map(stranger -> stranger.listed().pid())
                .filter(pid -> !ignored.contains(pid))
                .sorted()
                .toList();
        return listed(pids).map(list -> "%s(pid=%s)".formatted(Unavailable.UNMANAGED.code(), list));
    }

    /** What there is to say of a card that does take grants. */
    public Optional<String> remark(Card card) {
        return listed(entries.ignoredOn(card))
                .map(list -> "manual_ignore(gpu=%s,pid=%s)".formatted(card.index(), list));
    }

    /** The fault that keeps the GPU out of service until it is reset. */
    public Optional<GpuFault> fault(String uuid) {
        return Optional.ofNullable(problems.get(uuid)).flatMap(HealthProblem::fault);
    }

    /** Why work cannot go on on the card. */
    public Optional<String> death(String uuid) {
        return Optional.ofNullable(problems.get(uuid))
                .filter(HealthProblem::stopsWork)
                .map(HealthProblem::reason);
    }

    /** A sentence about the first of the booking's GPUs that has failed. */
    public Optional<String> gpuFailure(GrantAnswer booking, Survey survey) {
        return booking.gpus().stream()
                .flatMap(use -> death(use.uuid())
                        .flatMap(reason -> survey.card(use.uuid())
                                .map(gpu -> "Its GPU %s has failed: %s.".formatted(gpu.index(), reason)))
                        .stream())
                .findFirst();
    }

    private static boolean computes(Occupant stranger) {
        return stranger.listed().kind() != GpuProcess.Kind.Graphics
                && stranger.identity()
                        .map(Identity::name)
                        .filter(SERVERS::contains)
                        .isEmpty();
    }

    private static Optional<String> listed(List<Long> pids) {
        return pids.isEmpty()
                ? Optional.empty()
                : Optional.of(
                        pids.stream().limit(LISTED_PIDS).map(String::valueOf).collect(Collectors.joining(",")));
    }
}
