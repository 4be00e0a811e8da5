package dev.berth.operator.placement;

import dev.berth.api.GpuLink;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Finds the best connected GPUs of a node for one pod, by trying every set. Among equals it takes the set whose free
 * memory is nearest to the packer's choice, and then the one that leaves the other GPUs best connected.
 */
final class GpuLinkSearch {
    /** Eight of 16 GPUs are 12,870 sets. On a larger node, the packer's choice and the next GPUs are searched. */
    private static final int MAX_CANDIDATES = 16;

    /** The sums over one set of GPUs. {@code allLinks} also counts the links to the GPUs outside the set. */
    private record Totals(int members, int links, int allLinks, long freeMiB, long grantMiB) {}

    private final List<GpuInfo> candidates;
    private final int[][] scores;
    private final Totals[] singles;
    private final int count;
    private final long quotaLeftMiB;
    private final long packedFreeMiB;
    private Totals best = new Totals(0, -1, 0, 0, 0);

    private GpuLinkSearch(
            List<GpuInfo> candidates, GpuRequirement requirement, Predicate<String> absent, long quotaLeftMiB) {
        this.candidates = candidates;
        this.count = requirement.gpus();
        this.quotaLeftMiB = quotaLeftMiB;
        this.scores = candidates.stream()
                .map(gpu -> candidates.stream()
                        .mapToInt(peer -> score(gpu.gpu().linkTo(peer.gpu())))
                        .toArray())
                .toArray(int[][]::new);
        this.singles = new Totals[candidates.size()];
        Arrays.setAll(
                singles,
                i -> new Totals(
                        1 << i,
                        0,
                        IntStream.of(scores[i]).sum(),
                        candidates.get(i).freeMiB(absent),
                        requirement.sizeOn(candidates.get(i).gpu())));
        this.packedFreeMiB =
                Stream.of(singles).limit(count).mapToLong(Totals::freeMiB).sum();
    }

    /** Returns as many of the {@code fitting} GPUs as the packer has chosen in {@code packed}. */
    static List<GpuInfo> bestConnected(
            List<GpuInfo> fitting,
            List<GpuInfo> packed,
            GpuRequirement requirement,
            Predicate<String> absent,
            long quotaLeftMiB) {
        if (packed.size() == 1
                || packed.size() >= Math.min(fitting.size(), MAX_CANDIDATES)
                || fitting.stream().allMatch(gpu -> gpu.gpu().links().isEmpty())) {
            return packed;
        }
        List<GpuInfo> candidates = Stream.concat(packed.stream(), fitting.stream())
                .distinct()
                .limit(MAX_CANDIDATES)
                .toList();
        return new GpuLinkSearch(candidates, requirement, absent, quotaLeftMiB)
                .search()
                .orElse(packed);
    }

    /** NVLink is several times as fast as any path over PCIe. */
    private static int score(GpuLink link) {
        return switch (link) {
            case NV -> 100;
            case PIX -> 4;
            case PXB -> 3;
            case PHB -> 2;
            case NODE -> 1;
            case SYS, X -> 0;
        };
    }

    /** Empty if no set is within the quota. */
    private Optional<List<GpuInfo>> search() {
        extend(new Totals(0, 0, 0, 0, 0), 0, count);
        return Optional.of(IntStream.range(0, candidates.size())
                        .filter(i -> (best.members & singles[i].members) != 0)
                        .mapToObj(candidates::get)
                        .toList())
                .filter(gpus -> !gpus.isEmpty());
    }

    private void extend(Totals set, int from, int lacking) {
        if (set.grantMiB > quotaLeftMiB) {
            return;
        }
        if (lacking == 0) {
            best = isBetter(set) ? set : best;
            return;
        }
        for (int next = from; next <= candidates.size() - lacking; next++) {
            extend(with(set, next), next + 1, lacking - 1);
        }
    }

    private Totals with(Totals set, int next) {
        int links = set.links;
        for (int rest = set.members; rest != 0; rest &= rest - 1) {
            links += scores[next][Integer.numberOfTrailingZeros(rest)];
        }
        Totals added = singles[next];
        return new Totals(
                set.members | added.members,
                links,
                set.allLinks + added.allLinks,
                set.freeMiB + added.freeMiB,
                set.grantMiB + added.grantMiB);
    }

    private boolean isBetter(Totals set) {
        if (set.links != best.links) {
            return set.links > best.links;
        }
        int nearer = Long.compare(Math.abs(set.freeMiB - packedFreeMiB), Math.abs(best.freeMiB - packedFreeMiB));
        return nearer == 0 ? set.allLinks < best.allLinks : nearer < 0;
    }
}
