package dev.berth.adoption;

import dev.berth.request.Vram;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.LongSupplier;

/**
 * One request that holds the requests of all of a pod's containers. A whole GPU goes to one container at a time. Shares
 * go on one GPU as far as they fit there, and an init container uses the GPUs of the containers that start after it.
 *
 * @param vram the most that the containers need on any one GPU
 * @param exact the request books no more than the containers asked for
 */
record GpuLayout(int gpus, Vram vram, List<ContainerGpus.Part> parts, boolean exact) {
    /**
     * One container's request.
     *
     * @param endsFirst it is an init container that ends before the next container starts
     */
    record Ask(String container, Map<String, Long> limits, int gpus, Vram vram, boolean endsFirst) {}

    /** What the running containers take of one GPU. Sizes and percentages cannot be added, so a GPU holds one kind. */
    private record Load(Class<? extends Vram> kind, long amount) {
        static final Load NONE = new Load(Vram.class, 0);
    }

    /**
     * Lays out at least one request, in the order in which the containers start.
     *
     * @param largestGpuMiB is asked only if two sizes could go on one GPU
     */
    static GpuLayout of(List<Ask> asks, LongSupplier largestGpuMiB) {
        long sizeCapacity =
                asks.stream().filter(ask -> ask.vram() instanceof Vram.Size).count() > 1
                        ? largestGpuMiB.getAsLong()
                        : 0;
        List<Load> running = new ArrayList<>();
        List<Long> peaks = new ArrayList<>();
        List<List<Integer>> places = new ArrayList<>();
        for (Ask ask : asks) {
            List<Load> loads = ask.endsFirst() ? new ArrayList<>(running) : running;
            places.add(place(ask, loads, ask.vram() instanceof Vram.Size ? sizeCapacity : Vram.Percent.WHOLE));
            for (int gpu = 0; gpu < loads.size(); gpu++) {
                if (gpu == peaks.size()) {
                    peaks.add(0L);
                }
                peaks.set(gpu, Math.max(peaks.get(gpu), loads.get(gpu).amount()));
            }
        }
        long peak = peaks.stream().reduce(0L, Math::max);
        boolean oneKind =
                asks.stream().map(ask -> ask.vram().getClass()).distinct().count() == 1;
        Vram vram = oneKind ? withAmount(asks.getFirst().vram(), peak) : new Vram.WholeGpu();
        List<ContainerGpus.Part> parts = new ArrayList<>();
        for (int i = 0; i < asks.size(); i++) {
            Ask ask = asks.get(i);
            parts.add(new ContainerGpus.Part(ask.container(), ask.limits(), places.get(i), partOf(vram, ask.vram())));
        }
        return new GpuLayout(
                peaks.size(), vram, parts, oneKind && peaks.stream().allMatch(each -> each == peak));
    }

    /** Adds the request to the first GPUs that have room for it, and returns their positions. */
    private static List<Integer> place(Ask ask, List<Load> loads, long capacity) {
        Class<? extends Vram> kind = ask.vram().getClass();
        List<Integer> gpus = new ArrayList<>();
        for (int gpu = 0; gpus.size() < ask.gpus(); gpu++) {
            if (gpu == loads.size()) {
                loads.add(Load.NONE);
            }
            Load load = loads.get(gpu);
            long sum = load.amount() + amountOf(ask.vram());
            if (load.amount() == 0 || (load.kind().equals(kind) && sum <= capacity)) {
                loads.set(gpu, new Load(kind, sum));
                gpus.add(gpu);
            }
        }
        return gpus;
    }

    /** A size in MiB, and any other request in millionths of a GPU. */
    private static long amountOf(Vram vram) {
        return vram.on(Vram.Percent.WHOLE);
    }

    private static Vram withAmount(Vram kind, long amount) {
        return switch (kind) {
            case Vram.Size _ -> new Vram.Size(amount);
            case Vram.Percent _ -> new Vram.Percent(amount);
            case Vram.WholeGpu whole -> whole;
        };
    }

    private static Vram partOf(Vram granted, Vram asked) {
        return asked instanceof Vram.Size
                ? asked
                : new Vram.Percent(amountOf(asked) * Vram.Percent.WHOLE / amountOf(granted));
    }
}
