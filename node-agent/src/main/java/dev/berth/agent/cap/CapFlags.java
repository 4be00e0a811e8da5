package dev.berth.agent.cap;

/**
 * What the cap library has noted about a pod's processes.
 *
 * @param waiting a process waits for the pod to be thawed
 * @param managedMemory a process has asked for managed memory
 */
public record CapFlags(boolean waiting, boolean managedMemory) {
    public static final CapFlags NONE = new CapFlags(false, false);
}
