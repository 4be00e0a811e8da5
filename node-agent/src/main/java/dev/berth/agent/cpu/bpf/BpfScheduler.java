package dev.berth.agent.cpu.bpf;

import static java.util.Objects.requireNonNull;

import com.sun.jna.Callback;
import com.sun.jna.Memory;
import com.sun.jna.Pointer;
import dev.berth.agent.cpu.CpuBoost;
import dev.berth.agent.cpu.KernelScheduler;
import dev.berth.agent.cpu.SchedulerCounts;
import dev.berth.agent.cpu.SchedulerCounts.Waits;
import dev.berth.agent.cpu.SchedulerState.Reason;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Loads the BPF program from the agent's jar into the running kernel, and fills its maps. */
public final class BpfScheduler implements KernelScheduler {
    /** libbpf's {@code ring_buffer_sample_fn}. JNA calls it by reflection. */
    public interface EventReader extends Callback {
        int invoke(@Nullable Pointer context, Pointer event, long bytes);
    }

    private final Libbpf libbpf;
    private final Deque<Runnable> releases;
    private final BpfMap pods;
    private final BpfMap processes;
    private final BpfMap affinity;
    private final BpfMap counters;
    private final BpfMap ending;
    private final Pointer ring;
    private final int cpus;
    private final Map<String, Waits> longWaits = new HashMap<>();
    private Map<Long, CpuBoost> boosts = Map.of();

    /** This must be a field, because JNA frees the native side of a callback that Java no longer refers to. */
    private final EventReader reader = this::read;

    private BpfScheduler(Libbpf libbpf, Deque<Runnable> releases) throws IOException {
        this.libbpf = libbpf;
        this.releases = releases;
        byte[] elf = elf();
        Memory image = new Memory(elf.length);
        releases.push(image::close);
        image.write(0, elf, 0, elf.length);
        Pointer object = own("bpf_object__close", libbpf.pointer("bpf_object__open_mem", image, image.size(), null));
        libbpf.number("bpf_object__load", object);
        pods = new BpfMap(libbpf, object, "pods");
        processes = new BpfMap(libbpf, object, "processes");
        affinity = new BpfMap(libbpf, object, "affinity");
        counters = new BpfMap(libbpf, object, "counters");
        ending = new BpfMap(libbpf, object, "ending");
        cpus = libbpf.number("libbpf_num_possible_cpus");
        int events = libbpf.number("bpf_map__fd", new BpfMap(libbpf, object, "events").handle());
        ring = own("ring_buffer__free", libbpf.pointer("ring_buffer__new", events, reader, null, null));
        Pointer operations = new BpfMap(libbpf, object, "berth").handle();
        own("bpf_link__destroy", libbpf.pointer("bpf_map__attach_struct_ops", operations));
    }

    public static BpfScheduler attach() throws NotAttached {
        Libbpf libbpf = new Libbpf("libbpf.so.1");
        Deque<Runnable> releases = new ArrayDeque<>();
        try {
            return new BpfScheduler(libbpf, releases);
        } catch (IOException e) {
            releases.forEach(Runnable::run);
            throw new NotAttached(
                    Reason.LoadFailed,
                    "The scheduler could not be loaded (" + e.getMessage() + "); the agent's log has more");
        }
    }

    /** A pod or process that does not fit in the maps gets no boost. */
    @Override
    public void apply(Map<Long, CpuBoost> wanted) throws IOException {
        if (wanted.equals(boosts)) {
            return;
        }
        Map<ByteBuffer, ByteBuffer> byPod = new HashMap<>();
        Map<ByteBuffer, ByteBuffer> byProcess = new HashMap<>();
        Map<ByteBuffer, ByteBuffer> near = new HashMap<>();
        wanted.keySet().stream().sorted().limit(BpfLayout.MAX_PODS).forEach(cgroup -> {
            CpuBoost boost = requireNonNull(wanted.get(cgroup));
            byPod.put(BpfLayout.pod(cgroup), BpfLayout.treatment(boost, false));
            boost.gpuPids().stream()
                    .limit(BpfLayout.MAX_PROCESSES - byProcess.size())
                    .forEach(pid -> byProcess.put(BpfLayout.process(cgroup, pid), BpfLayout.treatment(boost, true)));
            if (!boost.nearCpus().isEmpty()) {
                near.put(BpfLayout.pod(cgroup), BpfLayout.cpus(boost.nearCpus()));
            }
        });
        affinity.replaceAll(near);
        processes.replaceAll(byProcess);
        pods.replaceAll(byPod);
        boosts = Map.copyOf(wanted);
        longWaits
                .keySet()
                .retainAll(boosts.values().stream().map(CpuBoost::podUid).collect(Collectors.toSet()));
    }

    @Override
    public SchedulerCounts drain() throws IOException {
        libbpf.number("ring_buffer__consume", ring);
        return BpfLayout.counts(counters.onlyValue(cpus * BpfLayout.COUNTERS_BYTES), Map.copyOf(longWaits));
    }

    @Override
    public Optional<String> ejection() throws IOException {
        return BpfLayout.ending(ending.onlyValue(BpfLayout.ENDING_BYTES));
    }

    @Override
    public void close() {
        while (!releases.isEmpty()) {
            releases.pop().run();
        }
    }

    @SuppressWarnings("UnusedVariable")
    private int read(@Nullable Pointer context, Pointer event, long bytes) {
        CpuBoost boost = boosts.get(event.getLong(0));
        if (boost != null) {
            longWaits.merge(boost.podUid(), new Waits(1, Duration.ofNanos(event.getLong(Long.BYTES))), Waits::plus);
        }
        return 0;
    }

    private Pointer own(String releasingFunction, Pointer pointer) {
        releases.push(() -> libbpf.release(releasingFunction, pointer));
        return pointer;
    }

    private static byte[] elf() throws IOException {
        try (InputStream resource = BpfScheduler.class.getResourceAsStream("berth.bpf.o")) {
            if (resource == null) {
                throw new IOException("this agent was built without berth.bpf.o");
            }
            return resource.readAllBytes();
        }
    }
}
