package dev.berth.agent.checkpoint.exit;

import dev.berth.agent.admission.DesiredGrants;
import dev.berth.agent.admission.GrantLedger;
import dev.berth.agent.checkpoint.PodState;
import dev.berth.api.Grant;
import dev.berth.api.GrantAnswer;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** Adds each pod's exit to the log once, in the first pass that sees the pod ended. */
public final class ExitRecorder {
    /**
     * A pod that has succeeded, failed or left the API server.
     *
     * @param tracked a GpuWorkload controls it, or it has carried a request
     */
    public record EndedPod(Grant grant, PodState state, PodEnd end, boolean tracked) {}

    private final ExitLog log;
    private final Set<String> alarmedGrantIds = new HashSet<>();
    private Set<String> seenPodUids = Set.of();

    public ExitRecorder(ExitLog log) {
        this.log = log;
    }

    /**
     * Must run before the ledger releases grants, so that an exit is stored no later than the release.
     *
     * @param interrupted the IDs of the grants whose pods' exits are due to a signal
     */
    public void record(
            List<EndedPod> pods,
            GrantLedger ledger,
            DesiredGrants desired,
            Set<String> interrupted,
            Function<GrantAnswer, Optional<String>> gpuFailure) {
        alarmedGrantIds.removeIf(id -> ledger.answer(id).isEmpty());
        ledger.bookings().stream()
                .filter(booking -> booking.alarm() != null)
                .forEach(booking -> alarmedGrantIds.add(booking.id()));
        Set<String> seen = new HashSet<>();
        for (EndedPod pod : pods) {
            String uid = pod.grant().pod().uid();
            String grantId = pod.grant().id();
            seen.add(uid);
            if (seenPodUids.contains(uid)) {
                continue;
            }
            Optional<GrantAnswer> booking = ledger.answer(grantId).filter(GrantAnswer::accepted);
            // A pod that ended and was released before this run of the agent has had its record, which may have
            // expired.
            boolean recent = booking.isPresent() || pod.end().observedRunning() || desired.proposes(grantId);
            boolean wanted = pod.tracked()
                    || alarmedGrantIds.contains(grantId)
                    || booking.map(GrantAnswer::checkpoint).isPresent();
            // With no booking there is no report either, so any request may have had its signal.
            boolean signalled = booking.isPresent()
                    ? interrupted.contains(grantId)
                    : pod.state().signal().isPresent()
                            && !pod.state().requests().isEmpty();
            if (recent && wanted) {
                new ExitClassifier(
                                uid,
                                pod.state(),
                                booking.map(GrantAnswer::alarm),
                                booking.flatMap(gpuFailure),
                                signalled)
                        .classify(pod.end().kind())
                        .ifPresent(log::add);
            }
        }
        seenPodUids = seen;
    }
}
