package dev.berth.agent.host;

import java.io.IOException;
import java.util.Map;
import java.util.Optional;

/** The files in each pod's {@code BERTH_DIR}. */
public interface PodFiles {
    String CHECKPOINT = "checkpoint";
    String PROGRESS = "progress";

    /** Empty unless the file exists and is a regular file. */
    Optional<FileStamp> stamp(String podUid, String name);

    /** The regular files whose names start with the prefix, by name. A very large folder is listed only in part. */
    Map<String, FileStamp> stamps(String podUid, String prefix);

    /** Creates an empty file. Anything that already has this name is left as it is. */
    void create(String podUid, String name) throws IOException;
}
