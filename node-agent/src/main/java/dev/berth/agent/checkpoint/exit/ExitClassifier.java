package dev.berth.agent.checkpoint.exit;

import dev.berth.agent.checkpoint.PodState;
import dev.berth.api.Alarm;
import dev.berth.api.DisruptionCause;
import dev.berth.api.PodExit;
import dev.berth.request.Text;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Decides what the end of a pod means.
 *
 * @param alarm the alarm on the pod's grant
 * @param gpuFailure a sentence, if one of the pod's GPUs has failed
 * @param signalled the exit is or may be due to a checkpoint signal
 */
record ExitClassifier(
        String podUid, PodState pod, Optional<Alarm> alarm, Optional<String> gpuFailure, boolean signalled) {
    private static final int DETAIL_LENGTH = 400;

    private record Reason(DisruptionCause cause, String detail) {}

    /** Empty if the agent cannot tell. */
    Optional<PodExit> classify(PodEnd.Kind end) {
        if (end == PodEnd.Kind.UNKNOWN) {
            return Optional.empty();
        }
        boolean failed = pod.phase() == PodState.Phase.FAILED;
        Optional<Reason> fault = fault();
        if (end == PodEnd.Kind.COMPLETED && !signalled) {
            return Optional.of(
                    failed && fault.isPresent()
                            ? interrupted(fault.get())
                            : new PodExit(
                                    podUid,
                                    failed ? PodExit.Result.Failed : PodExit.Result.Succeeded,
                                    null,
                                    null,
                                    null));
        }
        return Optional.of(interrupted(eviction()
                .or(() -> fault)
                .or(() -> pod.requests().checkpoint().map(request -> new Reason(request.cause(), request.detail())))
                .orElseGet(() -> new Reason(
                        DisruptionCause.Deleted, "The pod was deleted or stopped before it had finished."))));
    }

    /** An overrun or a failed GPU, either of which can make a pod fail with no signal. */
    private Optional<Reason> fault() {
        return Stream.of(
                        alarm.map(raised -> new Reason(raised.cause(), raised.detail())),
                        eviction(),
                        gpuFailure.map(detail -> new Reason(DisruptionCause.GpuFailed, detail)))
                .flatMap(Optional::stream)
                .filter(reason ->
                        reason.cause() == DisruptionCause.VramOverrun || reason.cause() == DisruptionCause.GpuFailed)
                .findFirst();
    }

    private Optional<Reason> eviction() {
        return pod.requests().eviction().map(request -> new Reason(request.cause(), request.detail()));
    }

    private PodExit interrupted(Reason reason) {
        return new PodExit(
                podUid,
                PodExit.Result.Interrupted,
                reason.cause() == DisruptionCause.Unknown ? null : reason.cause(),
                Text.line(reason.detail(), DETAIL_LENGTH),
                null);
    }
}
