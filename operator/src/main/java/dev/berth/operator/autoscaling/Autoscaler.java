package dev.berth.operator.autoscaling;

import dev.berth.request.InvalidValueException;
import dev.berth.request.Text;
import java.util.Arrays;

/** The program that adds and removes the cluster's nodes. */
public enum Autoscaler {
    CLUSTER_AUTOSCALER,
    KARPENTER,
    NONE;

    public static Autoscaler named(String name) {
        return Arrays.stream(values())
                .filter(autoscaler -> autoscaler.name().replace('_', '-').equalsIgnoreCase(name))
                .findFirst()
                .orElseThrow(() -> new InvalidValueException(
                        Text.quote(name) + " is not an autoscaler; write cluster-autoscaler, karpenter or none"));
    }
}
