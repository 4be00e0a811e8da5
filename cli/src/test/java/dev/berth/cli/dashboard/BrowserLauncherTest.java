package dev.berth.cli.dashboard;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BrowserLauncherTest {
    @Test
    void theUrlIsInAFileThatOnlyTheUserCanReadAndNotOnTheCommandLine(@TempDir Path folder) throws Exception {
        Path browser = Files.writeString(folder.resolve("browser"), "#!/bin/sh\nprintf %s \"$*\" >\"$0.arguments\"\n");
        Files.setPosixFilePermissions(browser, PosixFilePermissions.fromString("rwx------"));
        String url = "http://127.0.0.1:8800/the-token/";

        assertThat(new BrowserLauncher(browser.toString()).open(url).waitFor()).isZero();

        String arguments = Files.readString(folder.resolve("browser.arguments"));
        assertThat(arguments).doesNotContain("the-token").endsWith(".html");
        assertThat(Files.getPosixFilePermissions(Path.of(arguments)))
                .isEqualTo(PosixFilePermissions.fromString("rw-------"));
        assertThat(Path.of(arguments)).content().contains("content=\"0; url=" + url + "\"");
    }
}
