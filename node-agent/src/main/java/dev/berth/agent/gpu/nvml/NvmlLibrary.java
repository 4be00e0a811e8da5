package dev.berth.agent.gpu.nvml;

import com.sun.jna.Function;
import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Calls NVML's functions. Each is looked up at its first use, because drivers differ in which ones they have. */
final class NvmlLibrary {
    private static final int TEXT_BYTES = 96;

    private final NativeLibrary library;

    /** JNA's own cache builds a key, and takes a lock, at each call. */
    private final Map<String, Function> functions = new ConcurrentHashMap<>();

    /** Throws {@link UnsatisfiedLinkError} if the loader finds no such library. */
    NvmlLibrary(String name) {
        library = NativeLibrary.getInstance(name);
    }

    void unload() {
        library.close();
    }

    void call(String function, Object... arguments) throws NvmlException {
        int code = code(function, arguments);
        if (code != 0) {
            throw new NvmlException(function, code);
        }
    }

    /** Calls the function, and returns false if the GPU or the driver does not offer it. */
    boolean callIfOffered(String function, Object... arguments) throws NvmlException {
        int code = code(function, arguments);
        if (code != 0 && !NvmlException.isNotOffered(code)) {
            throw new NvmlException(function, code);
        }
        return code == 0;
    }

    int code(String function, Object... arguments) {
        try {
            return functions.computeIfAbsent(function, library::getFunction).invokeInt(arguments);
        } catch (UnsatisfiedLinkError e) {
            return NvmlException.FUNCTION_NOT_FOUND;
        }
    }

    /** Calls a function whose last parameter receives an unsigned int. */
    int number(String function, Object... leading) throws NvmlException {
        int[] out = new int[1];
        call(function, append(leading, (Object) out));
        return out[0];
    }

    /** Calls a function whose last parameters are a text buffer and its length. */
    String text(String function, Object... leading) throws NvmlException {
        byte[] out = new byte[TEXT_BYTES];
        call(function, append(leading, out, out.length));
        return Native.toString(out, StandardCharsets.UTF_8);
    }

    /** Calls a function whose last parameter receives a device's handle. */
    Pointer handle(String function, Object key) throws NvmlException {
        long[] out = new long[1];
        call(function, key, out);
        return new Pointer(out[0]);
    }

    private static Object[] append(Object[] leading, Object... trailing) {
        Object[] all = Arrays.copyOf(leading, leading.length + trailing.length);
        System.arraycopy(trailing, 0, all, leading.length, trailing.length);
        return all;
    }
}
