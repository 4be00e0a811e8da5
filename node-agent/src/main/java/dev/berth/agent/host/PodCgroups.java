package dev.berth.agent.host;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds the pods' cgroup v2 folders, under either of the kubelet's drivers, and reads them. */
public final class PodCgroups {
    private static final Pattern POD = Pattern.compile("(?:.*-)?pod([0-9a-f_-]{32,36})(?:\\.slice)?");
    private static final Pattern CPU_USAGE = Pattern.compile("(?m)^usage_usec (\\d{1,18})$");
    private static final Pattern SOME_WAITED = Pattern.compile("(?m)^some .* total=(\\d{1,18})$");
    private static final Pattern CPU_RANGE = Pattern.compile("(\\d{1,5})(?:-(\\d{1,5}))?");
    private static final int DEEPEST = 4;

    private final Path root;
    private volatile Map<String, Path> known = Map.of();

    public PodCgroups(Path sysRoot) {
        root = sysRoot.resolve("fs/cgroup");
    }

    /** Walks the cgroup tree, and returns the folder of every pod on the node by UID. */
    public Map<String, Path> folders() {
        Map<String, Path> found = new HashMap<>();
        collect(root, 1, found);
        known = found;
        return found;
    }

    /** Returns a map that has the folders of these pods, if they exist. It walks the tree only for a new pod. */
    public Map<String, Path> find(Set<String> podUids) {
        Map<String, Path> cached = known;
        return cached.keySet().containsAll(podUids) ? cached : folders();
    }

    public Optional<Path> folder(String podUid) {
        return Optional.ofNullable(find(Set.of(podUid)).get(podUid));
    }

    /** Returns the ID by which the kernel knows the pod's cgroup, which is its folder's inode. */
    public Optional<Long> id(String podUid) {
        return folder(podUid).flatMap(folder -> {
            try {
                return Optional.of((Long) Files.getAttribute(folder, "unix:ino"));
            } catch (IOException e) {
                return Optional.empty();
            }
        });
    }

    public static OptionalLong cpuMicros(Path pod) {
        return number(pod.resolve("cpu.stat"), CPU_USAGE);
    }

    public static OptionalLong cpuWaitMicros(Path pod) {
        return number(pod.resolve("cpu.pressure"), SOME_WAITED);
    }

    public static OptionalLong ioWaitMicros(Path pod) {
        return number(pod.resolve("io.pressure"), SOME_WAITED);
    }

    /**
     * Returns the cores that each pod alone may run on, by UID. A pod counts as pinned if any of its containers is,
     * because its pause container never is. If any pod is not pinned, it can run anywhere, and no core belongs to one
     * pod.
     */
    public Map<String, BitSet> ownCores() {
        Map<String, BitSet> cores = new HashMap<>();
        BitSet taken = new BitSet();
        BitSet shared = new BitSet();
        for (Map.Entry<String, Path> pod : folders().entrySet()) {
            List<Path> containers = subfolders(pod.getValue());
            BitSet pinned = new BitSet();
            containers.forEach(container -> pinned.or(cores(read(container.resolve("cpuset.cpus")))));
            if (pinned.isEmpty() && !containers.isEmpty()) {
                return Map.of();
            }
            pinned.stream().filter(taken::get).forEach(shared::set);
            taken.or(pinned);
            cores.put(pod.getKey(), pinned);
        }
        cores.values().forEach(own -> own.andNot(shared));
        return cores;
    }

    /** Reads a list such as {@code 0-3,8} or {@code 0 1}. */
    public static BitSet cores(String list) {
        BitSet cores = new BitSet();
        CPU_RANGE.matcher(list).results().forEach(range -> {
            int first = Integer.parseInt(range.group(1));
            cores.set(first, Math.max(first, range.group(2) == null ? first : Integer.parseInt(range.group(2))) + 1);
        });
        return cores;
    }

    /** A cgroup can go at any moment, so a file that cannot be read is empty. */
    public static String read(Path file) {
        try {
            return Files.readString(file);
        } catch (IOException e) {
            return "";
        }
    }

    public static List<Path> subfolders(Path folder) {
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.filter(Files::isDirectory).toList();
        } catch (IOException | UncheckedIOException e) {
            return List.of();
        }
    }

    // The search stops at a pod, because a container may name the cgroups below its own as it likes.
    private static void collect(Path folder, int depth, Map<String, Path> found) {
        for (Path child : subfolders(folder)) {
            String name = String.valueOf(child.getFileName());
            Matcher pod = POD.matcher(name);
            if (pod.matches()) {
                found.put(pod.group(1).replace('_', '-'), child);
            } else if (depth < DEEPEST && (depth > 1 || name.startsWith("kube"))) {
                collect(child, depth + 1, found);
            }
        }
    }

    private static OptionalLong number(Path file, Pattern line) {
        Matcher found = line.matcher(read(file));
        return found.find() ? OptionalLong.of(Long.parseLong(found.group(1))) : OptionalLong.empty();
    }
}
