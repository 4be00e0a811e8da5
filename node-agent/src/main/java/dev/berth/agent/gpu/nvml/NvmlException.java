package dev.berth.agent.gpu.nvml;

import dev.berth.agent.gpu.UnavailableReason;

/** Reports an NVML return code other than success. */
final class NvmlException extends Exception {
    static final int UNINITIALIZED = 1;
    static final int INVALID_ARGUMENT = 2;
    static final int NOT_SUPPORTED = 3;
    static final int NOT_FOUND = 6;
    static final int INSUFFICIENT_SIZE = 7;
    static final int DRIVER_NOT_LOADED = 9;
    static final int TIMEOUT = 10;
    static final int FUNCTION_NOT_FOUND = 13;
    static final int GPU_LOST = 15;
    static final int RESET_REQUIRED = 16;
    static final int VERSION_MISMATCH = 18;

    private final String function;
    private final int code;

    NvmlException(String function, int code) {
        this.function = function;
        this.code = code;
    }

    @Override
    public String getMessage() {
        return "%s answered %s (%s)".formatted(function, code, meaning(code));
    }

    /** Whether the code says that the GPU or the driver lacks the function. */
    static boolean isNotOffered(int code) {
        return code == NOT_SUPPORTED || code == FUNCTION_NOT_FOUND;
    }

    int code() {
        return code;
    }

    UnavailableReason reason() {
        return switch (code) {
            case UNINITIALIZED -> UnavailableReason.DRIVER_RELOADED;
            case DRIVER_NOT_LOADED, VERSION_MISMATCH -> UnavailableReason.DRIVER_NOT_LOADED;
            case GPU_LOST -> UnavailableReason.GPU_LOST;
            case RESET_REQUIRED -> UnavailableReason.RESET_REQUIRED;
            default -> UnavailableReason.NVML_QUERY_FAILED;
        };
    }

    // This avoids nvmlErrorString, which would be one more call into a library that has just failed.
    private static String meaning(int code) {
        return switch (code) {
            case UNINITIALIZED -> "not initialised";
            case INVALID_ARGUMENT -> "invalid argument";
            case NOT_SUPPORTED -> "not supported";
            case 4 -> "no permission";
            case NOT_FOUND -> "not found";
            case INSUFFICIENT_SIZE -> "insufficient size";
            case DRIVER_NOT_LOADED -> "the driver is not loaded";
            case TIMEOUT -> "timeout";
            case FUNCTION_NOT_FOUND -> "the driver lacks this function";
            case GPU_LOST -> "the GPU is lost";
            case RESET_REQUIRED -> "the GPU needs a reset";
            case VERSION_MISMATCH -> "the library and the driver differ in version";
            default -> "see nvmlReturn_t in nvml.h";
        };
    }
}
