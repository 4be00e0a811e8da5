package dev.berth.operator.placement.filter;

/** All that decides where the scheduler can put a pod. */
public record PodNeeds(Footprint footprint, Constraints constraints, VolumeNeeds volumes) {
    /** A pod with no constraints and no volumes. */
    public static PodNeeds of(Footprint footprint) {
        return new PodNeeds(footprint, Constraints.NONE, VolumeNeeds.NONE);
    }
}
