package dev.berth.sandbox.home;

import dev.berth.api.Names;
import java.nio.file.Path;
import java.util.Map;

/** One node's files. */
public record NodeDir(String name, Path root) {
    /** Where a process outside every pod is seen. */
    public static final String LOGIN_CGROUP = "/user.slice/user-1000.slice/session-1.scope";

    public Path hardware() {
        return root.resolve("gpus");
    }

    /** If this file exists, every container gets the devices that it names, as from a runtime that is set up wrongly. */
    public Path forcedDevices() {
        return root.resolve("forced-devices");
    }

    /** If this file exists, a pod that is deleted by force gets SIGTERM and a moment to end, and not SIGKILL at once. */
    public Path slowKill() {
        return root.resolve("slow-kill");
    }

    public Path proc() {
        return root.resolve("proc");
    }

    public Path sys() {
        return root.resolve("sys");
    }

    /** The agent's own folder, for its journal. */
    public Path state() {
        return root.resolve("state");
    }

    public Path kubelet() {
        return root.resolve("kubelet");
    }

    public Path pluginSocket() {
        return kubelet().resolve("plugins_registry", Names.DRA_DRIVER + ".sock");
    }

    /** The node's root folder, as far as the agent looks into it. */
    public Path host() {
        return root.resolve("host");
    }

    public Path cdi() {
        return host().resolve("run", "cdi");
    }

    public Path pod(String uid) {
        return kubelet().resolve("pods").resolve(uid);
    }

    /** What a process needs in order to reach this node's GPUs, and to be seen in the given cgroup. */
    public Map<String, String> driverVariables(String cgroup) {
        return Map.of(
                "BERTH_SIM_NODE",
                hardware().toString(),
                "BERTH_SIM_PROC_ROOT",
                proc().toString(),
                "BERTH_SIM_CGROUP",
                cgroup);
    }
}
