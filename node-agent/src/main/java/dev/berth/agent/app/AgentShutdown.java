package dev.berth.agent.app;

import dev.berth.agent.dra.DraSettings;
import dev.berth.agent.kube.SuccessorCheck;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What the agent does on SIGTERM. The kubelet cannot finish deleting a pod without the plugin that prepared its claim.
 * So an agent that has no successor, as after an uninstall, goes on serving until its last claim is unprepared.
 * It first thaws the frozen pods that fit.
 */
record AgentShutdown(Agent agent, DraSettings dra, SuccessorCheck successor) implements Runnable {
    private static final Logger LOG = LoggerFactory.getLogger(AgentShutdown.class);
    private static final Duration POLL = Duration.ofSeconds(3);

    /** The pod's termination grace is very long, so a driver that hangs must not use it up. */
    private static final Duration RESTORE_TIMEOUT = Duration.ofSeconds(25);

    private static final Duration THAW_TIMEOUT = Duration.ofMinutes(10);

    @Override
    public void run() {
        try {
            Thread.ofPlatform()
                    .name("restore")
                    .daemon()
                    .start(agent::restoreSettings)
                    .join(RESTORE_TIMEOUT);
            if (agent.hasFrozenPods() && !successor.isExpected().orElse(true)) {
                agent.thawPods(THAW_TIMEOUT);
            }
            if (dra.hasPreparedClaims() && !successor.isExpected().orElse(true)) {
                LOG.info("No agent follows this one, so it stays until the last pod with a claim has ended");
                long socketTime = dra.socket().toFile().lastModified();
                // A new install's agent replaces the socket. The same DaemonSet starts none while this pod exists.
                while (dra.hasPreparedClaims()
                        && dra.socket().toFile().lastModified() == socketTime
                        && !successor.isExpected().orElse(false)) {
                    Thread.sleep(POLL);
                }
                // The kubelet's last call is still being answered.
                Thread.sleep(POLL);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
