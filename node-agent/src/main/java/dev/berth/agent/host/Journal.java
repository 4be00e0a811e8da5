package dev.berth.agent.host;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Stores the original value of each setting that the agent changes. An entry is on disk before the change is made, and
 * is dropped once the value is restored. A file that cannot be understood is left alone, and blocks all changes.
 */
public final class Journal {
    private static final int VERSION = 1;
    private static final long LARGEST_BYTES = 4 << 20;
    private static final ObjectMapper JSON = new ObjectMapper().enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS);

    /**
     * The original value of one setting. Each kind of change has its own setting name, and restores only the entries
     * with that name.
     *
     * @param target what was changed, such as a GPU's UUID
     * @param found the original value, or nothing if it cannot be read
     * @param written the values that the agent may have set, by which it tells an administrator's later change from its
     *     own. It is empty if that is not tracked
     */
    public record Entry(String setting, String target, OptionalLong found, List<Long> written) {
        public Entry(String setting, String target, OptionalLong found) {
            this(setting, target, found, List.of());
        }

        private boolean is(String otherSetting, String otherTarget) {
            return setting.equals(otherSetting) && target.equals(otherTarget);
        }
    }

    private final Path folder;
    private final String name;
    private final Path file;
    private final String bootId;
    private @Nullable List<Entry> entries;

    public Journal(Path stateDir, String bootId) {
        this(stateDir, "journal", bootId);
    }

    private Journal(Path stateDir, String name, String bootId) {
        this.folder = stateDir;
        this.name = name;
        this.file = stateDir.resolve(name + ".json");
        this.bootId = bootId;
    }

    /** Returns a journal in another file of the same folder, for other facts that hold until a reboot. */
    public Journal sibling(String siblingName) {
        return new Journal(folder, siblingName, bootId);
    }

    /**
     * Returns what is still to be restored. Entries from before a reboot are left out, because the reboot has restored
     * them.
     */
    public synchronized List<Entry> entries() throws IOException {
        if (entries == null) {
            entries = load();
        }
        return entries;
    }

    public Optional<Entry> find(String setting, String target) throws IOException {
        return entries().stream().filter(entry -> entry.is(setting, target)).findFirst();
    }

    /**
     * Stores the entry, and returns once it would survive a crash. An earlier entry for the same setting is kept
     * instead.
     */
    public synchronized void record(Entry entry) throws IOException {
        if (find(entry.setting(), entry.target()).isEmpty()) {
            store(Stream.concat(entries().stream(), Stream.of(entry)).toList());
        }
    }

    /** Stores the entry as {@link #record} does, but replaces an earlier one. */
    public synchronized void replace(Entry entry) throws IOException {
        if (!entries().contains(entry)) {
            store(Stream.concat(allBut(entry), Stream.of(entry)).toList());
        }
    }

    public synchronized void drop(Entry entry) throws IOException {
        store(allBut(entry).toList());
    }

    private Stream<Entry> allBut(Entry entry) throws IOException {
        return entries().stream().filter(each -> !each.is(entry.setting(), entry.target()));
    }

    private List<Entry> load() throws IOException {
        JsonNode root;
        try {
            if (Files.size(file) > LARGEST_BYTES) {
                throw unreadable("it is too large");
            }
            root = JSON.readTree(Files.readAllBytes(file));
        } catch (NoSuchFileException e) {
            return List.of();
        } catch (JsonProcessingException e) {
            throw unreadable("it is not whole JSON");
        }
        if (root.path("bootId").isTextual() && !root.path("bootId").asText().equals(bootId)) {
            return List.of();
        }
        if (root.path("version").asInt() != VERSION
                || !root.path("bootId").isTextual()
                || !root.path("entries").isArray()) {
            throw unreadable("it is not a journal of version " + VERSION);
        }
        List<Entry> read = new ArrayList<>();
        for (JsonNode entry : root.path("entries")) {
            JsonNode found = entry.path("found");
            if (!entry.path("setting").isTextual()
                    || !entry.path("target").isTextual()
                    || !(found.isNull() || found.isIntegralNumber())) {
                throw unreadable("an entry is damaged");
            }
            read.add(new Entry(
                    entry.path("setting").asText(),
                    entry.path("target").asText(),
                    found.isNull() ? OptionalLong.empty() : OptionalLong.of(found.asLong()),
                    entry.path("written").valueStream().map(JsonNode::asLong).toList()));
        }
        return List.copyOf(read);
    }

    private void store(List<Entry> next) throws IOException {
        ObjectNode root = JSON.createObjectNode().put("version", VERSION).put("bootId", bootId);
        ArrayNode list = root.putArray("entries");
        for (Entry entry : next) {
            ObjectNode stored = list.addObject()
                    .put("setting", entry.setting())
                    .put("target", entry.target())
                    .put(
                            "found",
                            entry.found().isPresent()
                                    ? Long.valueOf(entry.found().getAsLong())
                                    : null);
            entry.written().forEach(value -> stored.withArrayProperty("written").add(value));
        }
        Path draft = Files.createDirectories(folder).resolve(name + ".draft");
        Files.write(draft, JSON.writeValueAsBytes(root));
        sync(draft);
        Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
        sync(folder);
        entries = next;
    }

    private static void sync(Path path) throws IOException {
        try (FileChannel channel = FileChannel.open(path, StandardOpenOption.READ)) {
            channel.force(true);
        }
    }

    private IOException unreadable(String why) {
        return new IOException("%s cannot be used: %s. Check the GPUs' clocks and power limits by hand, then delete it"
                .formatted(file, why));
    }
}
