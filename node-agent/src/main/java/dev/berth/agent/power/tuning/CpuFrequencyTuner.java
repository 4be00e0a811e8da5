package dev.berth.agent.power.tuning;

import static java.util.Objects.requireNonNull;

import dev.berth.agent.host.HostSettings;
import dev.berth.agent.host.Journal;
import dev.berth.agent.host.PodCgroups;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;

/** Caps the frequency of the cores that belong to one pod alone, and restores it afterwards. */
public final class CpuFrequencyTuner {
    private static final String SETTING = "CpuMaxFrequency";
    private static final Pattern POLICY = Pattern.compile("policy\\d+");

    private final Path policies;
    private final PodCgroups cgroups;
    private final Journal journal;

    public CpuFrequencyTuner(HostSettings host) {
        this.policies = host.sysRoot().resolve("devices/system/cpu/cpufreq");
        this.cgroups = host.cgroups();
        this.journal = host.journal();
    }

    /**
     * Caps the cores of these pods, by UID, at that share of each core's range, and restores all others.
     *
     * @return a line for each change that failed
     */
    public List<String> apply(Map<String, Double> shareByPod) throws IOException {
        Map<String, Double> wanted = shareByPod.isEmpty() ? Map.of() : byPolicy(shareByPod);
        List<String> problems = new ArrayList<>();
        Set<String> names = new TreeSet<>(wanted.keySet());
        journal.entries().stream()
                .filter(entry -> entry.setting().equals(SETTING)
                        && POLICY.matcher(entry.target()).matches())
                .forEach(entry -> names.add(entry.target()));
        for (String name : names) {
            try {
                Double share = wanted.get(name);
                if (share == null) {
                    restore(name);
                } else {
                    cap(name, share);
                }
            } catch (IOException e) {
                problems.add("cpufreq %s: %s".formatted(name, e));
            }
        }
        return problems;
    }

    /** The kernel sets the frequency for a group of cores, which it calls a policy. All of them must be the pod's. */
    private Map<String, Double> byPolicy(Map<String, Double> shareByPod) {
        Map<String, BitSet> own = new HashMap<>(cgroups.ownCores());
        own.keySet().retainAll(shareByPod.keySet());
        own.values().removeIf(BitSet::isEmpty);
        Map<String, Double> wanted = new HashMap<>();
        for (Path policy : own.isEmpty() ? List.<Path>of() : PodCgroups.subfolders(policies)) {
            BitSet cores = PodCgroups.cores(PodCgroups.read(policy.resolve("related_cpus")));
            own.forEach((pod, pinned) -> {
                if (!cores.isEmpty() && cores.stream().allMatch(pinned::get)) {
                    wanted.put(String.valueOf(policy.getFileName()), requireNonNull(shareByPod.get(pod)));
                }
            });
        }
        return wanted;
    }

    private void cap(String name, double share) throws IOException {
        long inForce = kilohertz(name, "scaling_max_freq");
        long found = journal.find(SETTING, name)
                .map(entry -> entry.found().orElse(inForce))
                .orElse(inForce);
        long lowest = kilohertz(name, "cpuinfo_min_freq");
        long wanted = lowest + Math.round(share * (kilohertz(name, "cpuinfo_max_freq") - lowest));
        long ceiling = Math.min(found, Math.max(wanted, kilohertz(name, "scaling_min_freq")));
        if (ceiling != inForce) {
            journal.record(new Journal.Entry(SETTING, name, OptionalLong.of(found)));
            write(name, ceiling);
        }
    }

    private void restore(String name) throws IOException {
        Journal.Entry entry = journal.find(SETTING, name).orElseThrow();
        if (entry.found().isPresent()) {
            write(name, entry.found().getAsLong());
        }
        journal.drop(entry);
    }

    private void write(String name, long kilohertz) throws IOException {
        Files.writeString(
                policies.resolve(name, "scaling_max_freq"), kilohertz + "\n", StandardOpenOption.TRUNCATE_EXISTING);
    }

    private long kilohertz(String name, String file) throws IOException {
        try {
            return Long.parseLong(Files.readString(policies.resolve(name, file)).strip());
        } catch (NumberFormatException e) {
            throw new IOException(file + " holds no number", e);
        }
    }
}
