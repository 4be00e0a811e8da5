package dev.berth.operator.cache;

import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;

/** Names that come out the same when a step is repeated after a crash. */
public final class PodNames {
    private static final int LONGEST = 63;

    private PodNames() {}

    /** The name of a workload's pod. It fits a host name, and differs from those of an earlier workload of the same name. */
    public static String of(String workload, String uid, int attempt) {
        String suffix = "-" + digest(uid).substring(0, 4) + attempt;
        return cut(workload, LONGEST - suffix.length()) + suffix;
    }

    /** The name of a mirror whose pod's own name is taken. */
    public static String ofMirror(String pod, String podUid) {
        return cut(pod, 240) + "-" + digest(podUid).substring(0, 8);
    }

    public static String labelValue(String name) {
        return cut(name, LONGEST);
    }

    public static String digest(String text) {
        try {
            return HexFormat.of()
                    .formatHex(
                            MessageDigest.getInstance("SHA-256").digest(text.getBytes(StandardCharsets.UTF_8)), 0, 8);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }

    private static String cut(String name, int length) {
        return name.substring(0, Math.min(name.length(), length)).replaceFirst("[.-]+$", "");
    }
}
