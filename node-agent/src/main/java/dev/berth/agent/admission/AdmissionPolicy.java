package dev.berth.agent.admission;

import dev.berth.agent.gpu.ComputeMode;
import dev.berth.agent.gpu.GpuDevice;
import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.gpu.GpuSnapshot;
import dev.berth.agent.gpu.ProcessInfo;
import dev.berth.agent.gpu.UnavailableReason;
import dev.berth.agent.gpu.health.HealthProblem;
import dev.berth.agent.host.ProcessIdentity;
import dev.berth.api.GpuFault;
import dev.berth.api.GpuNodeSpec;
import dev.berth.api.GrantAnswer;
import dev.berth.api.PowerPolicySpec;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Says whether a GPU takes new grants, apart from its memory.
 *
 * @param unmanagedBlock the policy's {@code unmanagedProcesses} is {@code Block}
 * @param problems the GPUs that are out of service, by UUID
 * @param obstacles why no new pod could be given the GPU with a UUID
 */
public record AdmissionPolicy(
        int maxPodsPerGpu,
        boolean devicePlugin,
        boolean unmanagedBlock,
        Map<String, HealthProblem> problems,
        AdminOverrides overrides,
        Function<String, Optional<UnavailableReason>> obstacles) {
    private static final int LISTED_PIDS = 16;

    /** A driver may list these servers as compute processes. The kernel cuts a name to 15 characters. */
    private static final Set<String> SERVERS =
            Set.of("nvidia-cuda-mps", "X", "Xorg", "Xwayland", "gnome-shell", "kwin_wayland", "kwin_x11");

    public static AdmissionPolicy of(GpuNodeSpec spec, Map<String, HealthProblem> problems, AdminOverrides overrides) {
        PowerPolicySpec policy = spec.policyOrDefaults();
        return new AdmissionPolicy(
                policy.maxPodsPerGpu(),
                spec.devicePlugin(),
                policy.unmanagedProcesses() == PowerPolicySpec.Unmanaged.Block,
                problems,
                overrides,
                _ -> Optional.of(UnavailableReason.DRIVER_UPGRADE).filter(_ -> spec.driverUpgrade()));
    }

    public AdmissionPolicy withObstacles(Function<String, Optional<UnavailableReason>> more) {
        return new AdmissionPolicy(
                maxPodsPerGpu,
                devicePlugin,
                unmanagedBlock,
                problems,
                overrides,
                uuid -> obstacles.apply(uuid).or(() -> more.apply(uuid)));
    }

    /** Returns why the GPU takes no new grants, as the status spells it. */
    public Optional<String> closed(GpuDevice gpu, GpuLoad load) {
        return closed(gpu, load, false);
    }

    /** A thaw is no new work, so it passes a cordon and a driver upgrade. Both wait for the pod to end. */
    Optional<String> closed(GpuDevice gpu, GpuLoad load, boolean thaw) {
        HealthProblem problem = problems.get(gpu.uuid());
        if (problem != null) {
            return Optional.of(problem.reason());
        }
        if (devicePlugin) {
            return Optional.of(UnavailableReason.DEVICE_PLUGIN.code());
        }
        if (gpu.computeMode() == ComputeMode.PROHIBITED) {
            return Optional.of(UnavailableReason.COMPUTE_PROHIBITED.code());
        }
        if (!thaw && overrides.cordoned().contains(gpu.uuid())) {
            return Optional.of(UnavailableReason.CORDONED.code());
        }
        return obstacles
                .apply(gpu.uuid())
                .filter(reason -> !thaw || reason != UnavailableReason.DRIVER_UPGRADE)
                .map(UnavailableReason::code)
                .or(() -> blockingProcesses(gpu, load));
    }

    private Optional<String> blockingProcesses(GpuDevice gpu, GpuLoad load) {
        if (gpu.computeMode() == ComputeMode.EXCLUSIVE_PROCESS) {
            // No pod could start beside such a process, whether or not it is ignored.
            return listed(load.unmanagedProcesses().stream()
                            .map(GpuProcess::listed)
                            .filter(process -> process.kind() != ProcessInfo.Kind.Graphics)
                            .map(ProcessInfo::pid)
                            .sorted()
                            .toList())
                    .map(list -> "%s(pid=%s)".formatted(UnavailableReason.EXCLUSIVE_PROCESS.code(), list));
        }
        List<Long> ignored = overrides.ignoredOn(gpu);
        List<Long> pids = load.unmanagedProcesses().stream()
                .filter(unmanaged -> unmanagedBlock && computes(unmanaged))
                .map(unmanaged -> unmanaged.listed().pid())
                .filter(pid -> !ignored.contains(pid))
                .sorted()
                .toList();
        return listed(pids).map(list -> "%s(pid=%s)".formatted(UnavailableReason.UNMANAGED.code(), list));
    }

    /** Returns the note about ignored processes that the status shows for an available GPU. */
    public Optional<String> remark(GpuDevice gpu) {
        return listed(overrides.ignoredOn(gpu))
                .map(list -> "manual_ignore(gpu=%s,pid=%s)".formatted(gpu.index(), list));
    }

    /** The fault that keeps the GPU out of service until it is reset. */
    public Optional<GpuFault> fault(String uuid) {
        return Optional.ofNullable(problems.get(uuid)).flatMap(HealthProblem::fault);
    }

    /** Returns why the work on the GPU cannot continue. */
    public Optional<String> failureReason(String uuid) {
        return Optional.ofNullable(problems.get(uuid))
                .filter(HealthProblem::stopsWork)
                .map(HealthProblem::reason);
    }

    /** A sentence about the first of the booking's GPUs that has failed. */
    public Optional<String> gpuFailure(GrantAnswer booking, GpuSnapshot snapshot) {
        return booking.gpus().stream()
                .flatMap(use -> failureReason(use.uuid())
                        .flatMap(reason -> snapshot.gpu(use.uuid())
                                .map(gpu -> "Its GPU %s has failed: %s.".formatted(gpu.index(), reason)))
                        .stream())
                .findFirst();
    }

    private static boolean computes(GpuProcess unmanaged) {
        return unmanaged.listed().kind() != ProcessInfo.Kind.Graphics
                && unmanaged
                        .identity()
                        .map(ProcessIdentity::name)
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
