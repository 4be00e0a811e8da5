package dev.berth.agent.freeze;

import dev.berth.agent.gpu.GpuProcess;
import dev.berth.agent.gpu.ProcessInfo;
import dev.berth.api.FreezeReport;
import dev.berth.api.GrantAnswer;
import dev.berth.request.Text;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** Why a pod cannot be frozen or thawed. */
record FreezeProblem(FreezeReport.Reason reason, String message) {
    static FreezeProblem of(FreezeHost.Outcome outcome) {
        return outcome.timedOut()
                ? new FreezeProblem(FreezeReport.Reason.Timeout, "The driver did not finish in time.")
                : new FreezeProblem(
                        FreezeReport.Reason.DriverError,
                        "The driver reported a failure: " + Text.line(outcome.failure(), 300) + ".");
    }

    static FreezeProblem of(IOException failure) {
        return new FreezeProblem(
                FreezeReport.Reason.JournalError,
                "The agent cannot write its journal: " + Text.line(failure.toString(), 300) + ".");
    }

    /** Returns why the driver should not even be asked. A checkpoint that fails can leave a process broken. */
    static Optional<FreezeProblem> ofProcesses(GrantAnswer booking, List<GpuProcess> processes, boolean managedMemory) {
        if (managedMemory && !processes.isEmpty()) {
            return Optional.of(new FreezeProblem(
                    FreezeReport.Reason.ManagedMemory, "It uses CUDA managed memory, which the driver cannot move."));
        }
        if (processes.stream().anyMatch(process -> process.listed().kind() != ProcessInfo.Kind.Compute)) {
            return Optional.of(new FreezeProblem(
                    FreezeReport.Reason.UnsupportedProcess,
                    "It has a graphics or MPS process, which the driver cannot freeze."));
        }
        if (booking.gpus().size() > 1
                && processes.stream()
                                .map(process -> process.listed().pid())
                                .distinct()
                                .count()
                        > 1) {
            return Optional.of(
                    new FreezeProblem(
                            FreezeReport.Reason.UnsupportedProcess,
                            "It has several processes on several GPUs. Those usually share GPU memory, which the driver cannot restore."));
        }
        return Optional.empty();
    }
}
