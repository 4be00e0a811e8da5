package dev.berth.agent.cap;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HexFormat;
import java.util.List;

/**
 * The file through which the agent and the cap library in a pod's processes share the pod's budget. Its layout is that
 * of {@code budget.h}. The pod can write anything there, so the agent never maps it, and no other pod depends on it.
 */
public record BudgetFile(Path path) {
    private static final long MAGIC = 0x3170614368747242L;
    private static final long MIB = 1 << 20;
    private static final int HEADER = 64;
    private static final int FROZEN = 16;
    private static final int WAITING = 24;
    private static final int MANAGED = 32;
    private static final int SLOTS = 1024;
    private static final int LIMIT = 24;
    private static final int CHANGES = 48;
    private static final int REFUSED = 56;
    private static final int SLOTS_USED = 64;
    private static final int EXTRA = 72;
    private static final int HELD = 128;
    private static final int GPU_BYTES = HELD + SLOTS * Long.BYTES;
    private static final int CONTEXT_SHIFT = 48;

    /** What a pod may hold on one GPU, and what a context takes before it has loaded anything. */
    public record Allowance(String uuid, long grantMiB, long limitMiB, long totalMiB, long contextMiB) {}

    /**
     * What the pod's processes have charged on one GPU.
     *
     * @param extraBytes what the agent last measured beyond the charges
     * @param changes rises with each allocation and each release
     * @param refusedMiB the most that the pod would have held, had nothing been refused
     */
    record Charges(long allocatedBytes, long contexts, long extraBytes, long changes, long refusedMiB) {}

    /** Writes the whole file, so that the library's writes need no more room in a folder that the pod has filled. */
    public void create(List<Allowance> gpus) throws IOException {
        byte[] bytes = new byte[offsetOf(gpus.size())];
        ByteBuffer content = ByteBuffer.wrap(bytes)
                .order(ByteOrder.nativeOrder())
                .putLong(MAGIC)
                .putLong(gpus.size());
        for (int i = 0; i < gpus.size(); i++) {
            Allowance gpu = gpus.get(i);
            content.position(offsetOf(i))
                    .put(HexFormat.of()
                            .parseHex(gpu.uuid().substring("GPU-".length()).replace("-", "")))
                    .putLong(gpu.grantMiB() * MIB)
                    .putLong(gpu.limitMiB() * MIB)
                    .putLong(gpu.totalMiB() * MIB)
                    .putLong(gpu.contextMiB() * MIB);
        }
        Path draft = Files.write(path.resolveSibling(path.getFileName() + ".new"), bytes);
        Files.setPosixFilePermissions(draft, PosixFilePermissions.fromString("rw-rw-rw-"));
        Files.move(draft, path, StandardCopyOption.ATOMIC_MOVE);
    }

    /** Reads the charges on the GPU at this position of the grant. */
    Charges read(int gpu) throws IOException {
        try (FileChannel file = FileChannel.open(path)) {
            ByteBuffer fields = buffer(HELD);
            file.read(fields, offsetOf(gpu));
            ByteBuffer slots = buffer(Math.clamp(fields.getLong(SLOTS_USED), 0, SLOTS) * Long.BYTES);
            file.read(slots, offsetOf(gpu) + HELD);
            long sum = 0;
            for (slots.flip(); slots.remaining() >= Long.BYTES; ) {
                sum += slots.getLong();
            }
            return new Charges(
                    sum & ((1L << CONTEXT_SHIFT) - 1),
                    sum >>> CONTEXT_SHIFT,
                    fields.getLong(EXTRA),
                    fields.getLong(CHANGES),
                    Long.divideUnsigned(fields.getLong(REFUSED), MIB));
        }
    }

    CapFlags readFlags() throws IOException {
        try (FileChannel file = FileChannel.open(path)) {
            ByteBuffer header = buffer(HEADER);
            file.read(header, 0);
            return new CapFlags(header.getLong(WAITING) != 0, header.getLong(MANAGED) != 0);
        }
    }

    /** While this is set, the pod's processes wait before they create a context or allocate. */
    void setFrozen(boolean frozen) throws IOException {
        write(WAITING, 0);
        write(FROZEN, frozen ? 1 : 0);
    }

    void setLimit(int gpu, long bytes) throws IOException {
        write(offsetOf(gpu) + LIMIT, bytes);
    }

    void setExtra(int gpu, long bytes) throws IOException {
        write(offsetOf(gpu) + EXTRA, bytes);
    }

    private void write(long offset, long value) throws IOException {
        try (FileChannel file = FileChannel.open(path, StandardOpenOption.WRITE)) {
            file.write(buffer(Long.BYTES).putLong(0, value), offset);
        }
    }

    private static int offsetOf(int gpu) {
        return HEADER + gpu * GPU_BYTES;
    }

    private static ByteBuffer buffer(int bytes) {
        return ByteBuffer.allocate(bytes).order(ByteOrder.nativeOrder());
    }
}
