package dev.berth.sandbox.bench;

import dev.berth.request.Text;
import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.home.Disk;
import dev.berth.sandbox.home.SandboxDir;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What a pod of the default Namespace prints. */
record PodLog(SandboxDir dir, String pod) {
    private static final Duration POLL = Duration.ofMillis(250);
    private static final int MOST_POLLS = 240;

    MatchResult await(Pattern wanted) throws InterruptedException {
        Path log = dir.podLog("default", pod);
        String printed = "";
        for (int poll = 0; poll < MOST_POLLS; poll++) {
            printed = Files.exists(log) ? Disk.read(log) : "";
            Matcher found = wanted.matcher(printed);
            if (found.find()) {
                return found;
            }
            Thread.sleep(POLL);
        }
        throw new SandboxException(
                pod + " printed nothing like " + Text.quote(wanted.pattern()) + ", but:\n" + printed);
    }
}
