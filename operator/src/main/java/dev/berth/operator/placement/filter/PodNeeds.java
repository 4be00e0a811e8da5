package dev.berth.operator.placement.filter;

/** All that decides where the scheduler can put a pod. */
public record PodNeeds(PodInfo info, Constraints constraints, VolumeNeeds volumes) {
    /** A pod with no constraints and no volumes. */
    public static PodNeeds of(PodInfo info) {
        return new PodNeeds(info, Constraints.NONE, VolumeNeeds.NONE);
    }
}
