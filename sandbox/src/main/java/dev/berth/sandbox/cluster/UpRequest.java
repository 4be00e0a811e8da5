package dev.berth.sandbox.cluster;

import dev.berth.sandbox.home.Install;
import dev.berth.sandbox.home.SandboxDir;
import dev.berth.sandbox.home.SandboxSpec;
import java.util.List;

/** What {@code up} was asked for. */
public record UpRequest(
        Install install,
        SandboxDir dir,
        SandboxSpec shape,
        List<String> operatorArgs,
        List<String> agentArgs,
        boolean audit) {}
