package dev.berth.sandbox.home;

import dev.berth.sandbox.SandboxException;
import java.nio.file.Path;

/** The folder that {@code make install} lays. */
public record Install(Path home) {
    public static Install current() {
        String home = System.getProperty("berth.home");
        if (home == null) {
            throw new SandboxException("berth.home is not set; start this program through bin/berth-sandbox");
        }
        return new Install(Path.of(home).toAbsolutePath().normalize());
    }

    public String program(String name) {
        return home.resolve("bin").resolve(name).toString();
    }

    public Path simBin() {
        return home.resolve("libexec/sim/bin");
    }

    public Path simLib() {
        return home.resolve("libexec/sim/lib");
    }

    public Path crds() {
        return home.resolve("share/crds");
    }

    public Path deploy() {
        return home.resolve("share/deploy");
    }
}
