package dev.berth.agent.dra;

import dev.berth.api.Names;
import java.nio.file.Path;

/**
 * Where the DRA plugin finds the node's files.
 *
 * @param required every new pod gets its GPUs by DRA. Otherwise the plugin runs only for claims that are left over
 * @param hostRoot where the agent sees the host's root folder
 * @param pluginDir the folder in which the kubelet looks for plugins' sockets
 * @param podFolderMiB the size of each pod's tmpfs, or 0 for a plain folder
 * @param capDir the folder with the cap library and the program that proves it
 */
public record DraSettings(
        boolean required, Path hostRoot, Path pluginDir, Path stateDir, long podFolderMiB, Path capDir) {
    /** Whether the kubelet still needs the plugin, without which it cannot finish deleting a pod that has a claim. */
    public boolean hasPreparedClaims() {
        return !ClaimStore.claimsIn(stateDir).isEmpty();
    }

    public Path socket() {
        return pluginDir.resolve(Names.DRA_DRIVER + ".sock");
    }
}
