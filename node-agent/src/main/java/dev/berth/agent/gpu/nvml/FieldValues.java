package dev.berth.agent.gpu.nvml;

import com.sun.jna.Pointer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.OptionalLong;

/** Reads integer fields with {@code nvmlDeviceGetFieldValues}. */
final class FieldValues {
    // nvmlFieldValue_t in 64-bit words: field and scope, timestamp, latency, type and return code, value.
    private static final int FIELD_WORDS = 5;
    private static final int TYPE_UNSIGNED_INT = 1;

    private FieldValues() {}

    /** Each field has its ID in the low half and its scope in the high half. A field that the GPU lacks is empty. */
    static List<OptionalLong> read(NvmlLibrary nvml, Pointer device, List<Long> fields) throws NvmlException {
        long[] describe = new long[fields.size() * FIELD_WORDS];
        for (int i = 0; i < fields.size(); i++) {
            describe[i * FIELD_WORDS] = fields.get(i);
        }
        int code = nvml.code("nvmlDeviceGetFieldValues", device, fields.size(), describe);
        if (code == NvmlException.INVALID_ARGUMENT || NvmlException.isNotOffered(code)) {
            return Collections.nCopies(fields.size(), OptionalLong.empty());
        }
        if (code != 0) {
            throw new NvmlException("nvmlDeviceGetFieldValues", code);
        }
        List<OptionalLong> values = new ArrayList<>();
        for (int at = 0; at < describe.length; at += FIELD_WORDS) {
            long value =
                    (int) describe[at + 3] == TYPE_UNSIGNED_INT ? describe[at + 4] & 0xffffffffL : describe[at + 4];
            values.add(describe[at + 3] >>> 32 == 0 ? OptionalLong.of(value) : OptionalLong.empty());
        }
        return values;
    }
}
