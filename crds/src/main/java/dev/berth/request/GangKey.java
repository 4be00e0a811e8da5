package dev.berth.request;

import java.util.Arrays;
import java.util.List;

/** The pod annotations that describe a gang. A GpuWorkload has no fields for them, and takes them in its template. */
public enum GangKey {
    SIZE(
            "gang-size",
            "This many GPU pods start together or not at all, from 1 to 10,000. 1 means that the pod starts by itself."),
    NAME("gang", "The gang's name, within the namespace. By default, the pods of one controller are one gang."),
    TOPOLOGY("topology", "A node label. All the gang's pods run on nodes that have the same value of it.");

    private final String annotation;
    private final String description;

    GangKey(String name, String description) {
        this.annotation = RequestKey.PREFIX + name;
        this.description = description;
    }

    public String annotation() {
        return annotation;
    }

    public String description() {
        return description;
    }

    public static List<String> annotations() {
        return Arrays.stream(values()).map(GangKey::annotation).toList();
    }
}
