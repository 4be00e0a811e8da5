package dev.berth.agent.dra;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.agent.cap.BudgetFile;
import dev.berth.agent.cap.CapCheck;
import dev.berth.agent.host.SharedFolders;
import dev.berth.agent.host.Tmpfs;
import dev.berth.api.Names;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What the agent keeps on the node for each prepared claim: a record, the pod's folder, and a CDI spec that mounts that
 * folder. All of it outlives the agent, so that a restart changes nothing for a running pod.
 */
final class ClaimStore {
    private static final String KIND = "berth.dev/claim";
    private static final String CAP_DIR = "/run/berth-cap/";

    private static final String PUBLISHED = "published";

    private final Path stateDir;
    private final long folderMiB;
    private final CdiFolder cdi;

    /** The agent must see {@code stateDir} at the same path as the host does. */
    ClaimStore(Path stateDir, long folderMiB, CdiFolder cdi) {
        this.stateDir = stateDir;
        this.folderMiB = folderMiB;
        this.cdi = cdi;
    }

    /** Returns the UIDs of the claims that are prepared. */
    static List<String> claimsIn(Path stateDir) {
        return namesIn(stateDir.resolve("claims"));
    }

    BudgetFile budgetOf(String podUid) {
        return new BudgetFile(folderOf(podUid).resolve("budget"));
    }

    /** Records the claim and makes the pod's folder. It can be repeated. */
    void open(String claimUid, String podUid) throws IOException {
        Files.writeString(Files.createDirectories(stateDir.resolve("claims")).resolve(claimUid), podUid);
        Path folder = Files.createDirectories(folderOf(podUid));
        if (folderMiB > 0) {
            Tmpfs.mount(folder, folderMiB);
        }
        Files.setPosixFilePermissions(
                Files.createDirectories(SharedFolders.below(stateDir, podUid)),
                PosixFilePermissions.fromString("rwxrwxrwx"));
    }

    /**
     * Writes the claim's CDI spec, and returns the name of its device. The cap is loaded through
     * {@code /etc/ld.so.preload}, which musl ignores and which leaves the pod's own {@code LD_PRELOAD} alone.
     */
    String publish(String claimUid, String podUid, Optional<Path> capLibrary) throws IOException {
        ObjectNode spec = CdiFolder.spec(KIND);
        ObjectNode edits = CdiFolder.addDevice(spec, claimUid);
        CdiFolder.addMount(edits, SharedFolders.below(stateDir, podUid), Names.SHARED_DIR, "rw", "noexec");
        if (capLibrary.isPresent()) {
            Path preload =
                    Files.writeString(folderOf(podUid).resolve("ld.so.preload"), CAP_DIR + CapCheck.LIBRARY + "\n");
            CdiFolder.addMount(edits, preload, "/etc/ld.so.preload", "ro", "noexec");
            CdiFolder.addMount(edits, capLibrary.get(), CAP_DIR + CapCheck.LIBRARY, "ro");
            CdiFolder.addMount(edits, budgetOf(podUid).path(), CAP_DIR + "budget", "rw", "noexec");
            edits.putArray("env").add("BERTH_CAP_BUDGET=" + CAP_DIR + "budget");
        }
        cdi.write(claimUid, spec);
        Files.write(folderOf(podUid).resolve(PUBLISHED), new byte[0]);
        return KIND + "=" + claimUid;
    }

    /** Whether no container of the pod can have started yet. */
    boolean isNew(String podUid) {
        return !Files.exists(folderOf(podUid).resolve(PUBLISHED));
    }

    void close(String claimUid) throws IOException {
        cdi.delete(claimUid);
        Files.deleteIfExists(stateDir.resolve("claims", claimUid));
    }

    /** Removes the folders of the pods that have no claim. A pod's files are still read while its memory is booked. */
    void removeFolders(Set<String> bookedPods) throws IOException {
        Set<String> unused = new HashSet<>(namesIn(stateDir.resolve("pods")));
        unused.removeAll(bookedPods);
        for (String claimUid : unused.isEmpty() ? List.<String>of() : claimsIn(stateDir)) {
            unused.remove(Files.readString(stateDir.resolve("claims", claimUid)));
        }
        for (String podUid : unused) {
            Tmpfs.unmount(folderOf(podUid));
            try (Stream<Path> files = Files.walk(folderOf(podUid))) {
                for (Path file : files.toList().reversed()) {
                    Files.delete(file);
                }
            }
        }
    }

    private Path folderOf(String podUid) {
        return stateDir.resolve("pods", podUid);
    }

    private static List<String> namesIn(Path folder) {
        return Stream.ofNullable(folder.toFile().list()).flatMap(Stream::of).toList();
    }
}
