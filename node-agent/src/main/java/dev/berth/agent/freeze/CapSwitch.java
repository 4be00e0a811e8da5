package dev.berth.agent.freeze;

/** Has a pod's cap hold back new contexts and allocations, or let them through. It does nothing for a pod without a cap. */
public interface CapSwitch {
    void setFrozen(String grantId, String podUid, boolean frozen);
}
