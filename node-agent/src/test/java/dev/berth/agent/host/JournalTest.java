package dev.berth.agent.host;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.agent.gpu.GpuSetting;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class JournalTest {
    private static final Journal.Entry LIMIT = new Journal.Entry("PowerLimit", "GPU-a", OptionalLong.of(250_000));
    private static final Journal.Entry LOCK = new Journal.Entry("GraphicsClock", "GPU-a", OptionalLong.empty());

    @TempDir
    Path folder;

    @Test
    void theFirstValueFoundOutlivesTheProcessButNotTheBoot() throws IOException {
        Journal journal = new Journal(folder.resolve("state"), "boot");
        journal.record(LIMIT);
        journal.record(LOCK);
        journal.record(new Journal.Entry("PowerLimit", "GPU-a", OptionalLong.of(100_000)));
        assertThat(new Journal(folder.resolve("state"), "boot").entries()).containsExactly(LIMIT, LOCK);
        assertThat(new Journal(folder.resolve("state"), "next boot").entries()).isEmpty();

        journal.drop(LIMIT);
        assertThat(new Journal(folder.resolve("state"), "boot").entries()).containsExactly(LOCK);
    }

    /** The fixture was written by the Journal class of release 0.1.0, with one entry of each kind. */
    @Test
    void theJournalOfTheFirstReleaseOpensWhole() throws IOException {
        try (InputStream fixture = getClass().getResourceAsStream("/journal-0.1.0.json")) {
            Files.copy(fixture, folder.resolve("journal.json"));
        }

        assertThat(new Journal(folder, "boot").entries())
                .containsExactly(
                        new Journal.Entry(GpuSetting.GraphicsClock.name(), "GPU-a", OptionalLong.empty()),
                        new Journal.Entry(GpuSetting.MemoryClock.name(), "GPU-a", OptionalLong.empty()),
                        new Journal.Entry(GpuSetting.PowerLimit.name(), "GPU-a", OptionalLong.of(250_000)),
                        new Journal.Entry(GpuSetting.PersistenceMode.name(), "GPU-b", OptionalLong.of(0)),
                        new Journal.Entry("CpuMaxFrequency", "policy0", OptionalLong.of(3_000_000)),
                        new Journal.Entry("cpu.weight", "pod-uid", OptionalLong.of(39)));
    }

    @Test
    void aWriteThatWasCutShortLeavesTheLastJournal() throws IOException {
        new Journal(folder, "boot").record(LIMIT);
        Files.writeString(folder.resolve("journal.draft"), "{\"version\":1,\"bootId\":\"boot\",\"entr");
        new Journal(folder, "boot").record(LOCK);
        assertThat(new Journal(folder, "boot").entries()).containsExactly(LIMIT, LOCK);
    }

    @Test
    void aFileThatIsTornAnywhereIsRefusedAndKept() throws IOException {
        new Journal(folder, "boot").record(LIMIT);
        String whole = Files.readString(folder.resolve("journal.json"));
        List<String> damaged = new ArrayList<>(List.of(
                whole.replace("\"version\":1", "\"version\":2"), whole.replace("250000", "\"x\""), "\0\0\0", "[]"));
        IntStream.range(0, whole.length()).forEach(length -> damaged.add(whole.substring(0, length)));
        for (String text : damaged) {
            Files.writeString(folder.resolve("journal.json"), text);
            assertThatThrownBy(() -> new Journal(folder, "boot").record(LOCK)).isInstanceOf(IOException.class);
            assertThat(Files.readString(folder.resolve("journal.json"))).isEqualTo(text);
        }
    }
}
