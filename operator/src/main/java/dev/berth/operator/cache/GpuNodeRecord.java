package dev.berth.operator.cache;

import dev.berth.api.GpuNode;
import dev.berth.api.GpuNodeSpec;
import dev.berth.api.GpuNodeStatus;
import dev.berth.api.GrantAnswer;
import java.util.Optional;
import java.util.stream.Stream;

/** A GpuNode. */
public record GpuNodeRecord(String name, String uid, long generation, GpuNodeSpec spec, GpuNodeStatus status) {
    public static GpuNodeRecord of(GpuNode node) {
        return RecordReaders.gpuNode(node);
    }

    /** The agent's answer to a grant, if it was given in the node's present boot. */
    public Optional<GrantAnswer> answer(String grantId) {
        return answers().filter(answer -> answer.id().equals(grantId)).findFirst();
    }

    public Stream<GrantAnswer> answers() {
        return status.grants().stream().filter(answer -> answer.bootId().equals(status.bootId()));
    }
}
