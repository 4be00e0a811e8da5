package dev.berth.agent.cpu.bpf;

import com.sun.jna.Pointer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** One of the scheduler's maps. libbpf refuses a key or a value whose size is not that of the C type. */
final class BpfMap {
    private final Libbpf libbpf;
    private final Pointer map;
    private final Map<ByteBuffer, ByteBuffer> written = new HashMap<>();

    BpfMap(Libbpf libbpf, Pointer object, String name) throws IOException {
        this.libbpf = libbpf;
        this.map = libbpf.pointer("bpf_object__find_map_by_name", object, name);
    }

    /** Writes only the entries that differ. It deletes first, so that a full map has room for the new ones. */
    void replaceAll(Map<ByteBuffer, ByteBuffer> wanted) throws IOException {
        for (ByteBuffer key : List.copyOf(written.keySet())) {
            if (!wanted.containsKey(key)) {
                libbpf.number("bpf_map__delete_elem", map, bytes(key), size(key), 0L);
                written.remove(key);
            }
        }
        for (Map.Entry<ByteBuffer, ByteBuffer> entry : wanted.entrySet()) {
            ByteBuffer key = entry.getKey();
            ByteBuffer value = entry.getValue();
            if (!value.equals(written.get(key))) {
                libbpf.number("bpf_map__update_elem", map, bytes(key), size(key), bytes(value), size(value), 0L);
                written.put(key, value);
            }
        }
    }

    /** Returns the value of a map that has only one entry. */
    ByteBuffer onlyValue(int bytes) throws IOException {
        byte[] value = new byte[bytes];
        libbpf.number("bpf_map__lookup_elem", map, new int[1], (long) Integer.BYTES, value, (long) bytes, 0L);
        return ByteBuffer.wrap(value).order(ByteOrder.nativeOrder());
    }

    Pointer handle() {
        return map;
    }

    private static byte[] bytes(ByteBuffer buffer) {
        byte[] bytes = new byte[buffer.capacity()];
        buffer.get(0, bytes);
        return bytes;
    }

    private static long size(ByteBuffer buffer) {
        return buffer.capacity();
    }
}
