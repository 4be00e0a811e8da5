package dev.berth.agent.host;

import java.time.Instant;

/** A file's state. The inode tells apart two files that were written within one tick of the clock. */
public record FileStamp(Instant modifiedAt, String inode) {}
