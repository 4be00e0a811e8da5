package dev.berth.sandbox.home;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SandboxDirTest {
    @TempDir
    Path root;

    @Test
    void refusesAFolderThatHoldsSomethingElse() {
        Path mine = Disk.write(root.resolve("logs/mine"), "keep");

        assertThatThrownBy(new SandboxDir(root)::claim).hasMessageContaining("neither a sandbox nor an empty folder");
        assertThat(mine).exists();
    }

    @Test
    void aResetKeepsTheUsersFilesAndFollowsNoLink() throws IOException {
        SandboxDir dir = new SandboxDir(root);
        dir.claim().close();
        Path mine = Disk.write(root.resolve("notes/mine"), "keep");
        Files.createSymbolicLink(Disk.folder(dir.volumes()).resolve("link"), mine.getParent());

        dir.reset(new SandboxSpec(1, 1, List.of("t4"), SandboxSpec.Agents.NONE));

        assertThat(dir.volumes()).doesNotExist();
        assertThat(mine).exists();
    }
}
