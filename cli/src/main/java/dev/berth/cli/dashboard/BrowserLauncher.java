package dev.berth.cli.dashboard;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Opens the dashboard in a browser. Other users can read a command line, so the browser is not given the URL. It gets a
 * file that only this user can read, and that redirects to the URL.
 */
final class BrowserLauncher {
    private final String program;

    BrowserLauncher(String program) {
        this.program = program;
    }

    static BrowserLauncher ofSystem() {
        return new BrowserLauncher(System.getProperty("os.name").startsWith("Mac") ? "open" : "xdg-open");
    }

    /** The file is deleted when the command ends, also by Ctrl-C. */
    Process open(String url) throws IOException {
        // On a POSIX file system, a temporary file has the mode 0600 from its creation.
        Path page = Files.createTempFile("berth-dashboard-", ".html");
        page.toFile().deleteOnExit();
        Files.writeString(page, """
                <!doctype html>
                <meta charset="utf-8">
                <meta http-equiv="refresh" content="0; url=%1$s">
                <title>Berth</title>
                <a href="%1$s">Open the dashboard</a>
                """.formatted(url));
        return new ProcessBuilder(program, page.toString())
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();
    }
}
