package dev.berth.sandbox.bench;

import dev.berth.sandbox.fairshare.FairShareCommand;
import dev.berth.sandbox.packing.PackingCommand;
import dev.berth.sandbox.packing.TraceReplayCommand;
import picocli.CommandLine.Command;

@Command(
        name = "bench",
        description = "Run a benchmark.",
        subcommands = {
            AdmissionCommand.class,
            HandoverCommand.class,
            FreezeCommand.class,
            OperatorCommand.class,
            WatchdogCommand.class,
            AgentCommand.class,
            EnergyBenchCommand.class,
            UsageBenchCommand.class,
            PhaseCommand.class,
            EdgesCommand.class,
            PackingCommand.class,
            FairShareCommand.class,
            GangCommand.class,
            TraceReplayCommand.class
        })
public final class BenchCommand {}
