package dev.berth.agent.host;

import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The pod and the container that a process runs in. */
public record PodCgroup(String podUid, Optional<String> containerId) {
    private static final Pattern POD = Pattern.compile("[/-]pod([0-9a-f_-]{32,36})(?:\\.slice)?(?=[/:]|$)");
    private static final Pattern CONTAINER = Pattern.compile("(?<![0-9a-f])[0-9a-f]{64}(?![0-9a-f])");

    /** Seen from another cgroup namespace, a path climbs only to the common ancestor, so it may lack "kubepods". */
    private static final Pattern CLIMB = Pattern.compile("(/\\.\\.)+(/burstable|/besteffort)?");

    /** Reads the text of {@code /proc/PID/cgroup}, of either cgroup version and either kubelet driver. */
    public static Optional<PodCgroup> parse(String text) {
        return text.lines()
                .map(line -> line.split(":", 3))
                .filter(fields -> fields.length == 3)
                .flatMap(fields -> inPath(fields[2]).stream())
                .findFirst();
    }

    // The outermost pod counts: a container may name the cgroups below its own as it likes.
    private static Optional<PodCgroup> inPath(String path) {
        Matcher pod = POD.matcher(path);
        if (!pod.find()) {
            return Optional.empty();
        }
        String above = path.substring(0, pod.start());
        if (!above.contains("kubepods") && !CLIMB.matcher(above).matches()) {
            return Optional.empty();
        }
        Matcher container = CONTAINER.matcher(path.substring(pod.end()));
        return Optional.of(new PodCgroup(
                pod.group(1).replace('_', '-'), container.find() ? Optional.of(container.group()) : Optional.empty()));
    }
}
