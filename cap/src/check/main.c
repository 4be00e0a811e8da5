// berth-cap-check: exercises the driver on the first visible GPU, for the agent and for its selftest.
//
//   berth-cap-check context    creates a context, prints "ready", and keeps it until its input ends
//   berth-cap-check contents   fills memory, prints "ready", and compares that memory once it has read a line
//   berth-cap-check cap BYTES  checks the preloaded cap, whose budget leaves about that much beside one context
//
// It prints one line for each check, with the check's name and then "passed" or "failed". It finds each function as
// NVIDIA's runtime does, through cuGetProcAddress.
#include <cuda.h>
#include <dlfcn.h>
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The oldest version of the API with all the calls below. Every supported driver has it.
enum { API_VERSION = 11030 };

typedef CUresult Resolver(const char *name, void **function, int version, cuuint64_t flags);
typedef CUresult NewerResolver(const char *name, void **function, int version, cuuint64_t flags, void *status);

static void *library;
static bool all_passed = true;

static void *resolve(const char *name) {
    NewerResolver *newer = dlsym(library, "cuGetProcAddress_v2");
    Resolver *older = dlsym(library, "cuGetProcAddress");
    void *function = NULL;
    if (newer) {
        newer(name, &function, API_VERSION, 0, NULL);
    } else if (older) {
        older(name, &function, API_VERSION, 0);
    }
    if (!function) {
        errx(1, "the driver has no %s", name);
    }
    return function;
}

#define CALL(name, ...) ((__typeof__(&name))resolve(#name))(__VA_ARGS__)
#define NEED(name, ...)                                                                                                \
    for (CUresult result = ((__typeof__(&name))resolve(#name))(__VA_ARGS__); result != CUDA_SUCCESS;)                  \
    errx(1, "%s failed with the code %d", #name, result)

static void report(const char *check, bool passed) {
    printf("%s %s\n", check, passed ? "passed" : "failed");
    all_passed &= passed;
}

typedef CUresult Allocate(CUdeviceptr *memory, size_t bytes);
typedef CUresult Free(CUdeviceptr memory);

// Two pieces do not fit together, and each fits alone.
static void check_pair(const char *check, Allocate *allocate, Free *release, size_t bytes) {
    CUdeviceptr first, second;
    CUresult result = allocate(&first, bytes);
    if (result == CUDA_ERROR_NOT_SUPPORTED) {
        return;
    }
    bool passed = result == CUDA_SUCCESS && allocate(&second, bytes) == CUDA_ERROR_OUT_OF_MEMORY &&
                  release(first) == CUDA_SUCCESS && allocate(&second, bytes) == CUDA_SUCCESS &&
                  release(second) == CUDA_SUCCESS;
    report(check, passed);
}

static CUresult allocate_from_pool(CUdeviceptr *memory, size_t bytes) {
    return CALL(cuMemAllocAsync, memory, bytes, NULL);
}

static CUresult free_to_pool(CUdeviceptr memory) {
    CUresult result = CALL(cuMemFreeAsync, memory, NULL);
    return result == CUDA_SUCCESS ? CALL(cuStreamSynchronize, NULL) : result;
}

static CUresult create_handle(CUdeviceptr *handle, size_t bytes) {
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    return CALL(cuMemCreate, handle, bytes, &properties, 0);
}

static void check_cap(size_t room) {
    size_t total = 0, shown = 0, free = 0, piece = room / 4 * 3;
    NEED(cuDeviceTotalMem, &total, 0);
    NEED(cuMemGetInfo, &free, &shown);
    report("size", total == shown && free == room);
    check_pair("dlsym", dlsym(library, "cuMemAlloc_v2"), dlsym(library, "cuMemFree_v2"), piece);
    check_pair("cuGetProcAddress", resolve("cuMemAlloc"), resolve("cuMemFree"), piece);
    check_pair("pool", allocate_from_pool, free_to_pool, piece);
    check_pair("virtual", create_handle, resolve("cuMemRelease"), piece);
}

// The agent freezes this process before it sends the line, so the copy waits until the process is thawed.
static void check_contents(void) {
    enum { WORDS = 1 << 20 };
    static unsigned long long written[WORDS], read[WORDS];
    for (size_t i = 0; i < WORDS; i++) {
        written[i] = (i + 1) * 0x9e3779b97f4a7c15ULL;
    }
    CUdeviceptr memory;
    NEED(cuMemAlloc, &memory, sizeof written);
    NEED(cuMemcpyHtoD, memory, written, sizeof written);
    puts("ready");
    fflush(stdout);
    getchar();
    NEED(cuMemcpyDtoH, read, memory, sizeof read);
    report("contents", !memcmp(written, read, sizeof read));
    NEED(cuMemFree, memory);
    report("allocation", CALL(cuMemAlloc, &memory, sizeof written) == CUDA_SUCCESS);
}

int main(int argc, char **argv) {
    bool holds_context = argc == 2 && !strcmp(argv[1], "context"), compares = argc == 2 && !strcmp(argv[1], "contents");
    if (!holds_context && !compares && (argc != 3 || strcmp(argv[1], "cap"))) {
        errx(2, "usage: berth-cap-check context | contents | cap BYTES");
    }
    const char *path = getenv("BERTH_CUDA_LIBRARY");
    if (!(library = dlopen(path ? path : "libcuda.so.1", RTLD_NOW))) {
        errx(1, "%s", dlerror());
    }
    CUcontext context;
    NEED(cuInit, 0);
    NEED(cuDevicePrimaryCtxRetain, &context, 0);
    NEED(cuCtxSetCurrent, context);
    if (holds_context) {
        puts("ready");
        fflush(stdout);
        while (getchar() != EOF) {
        }
    } else if (compares) {
        check_contents();
    } else {
        check_cap(strtoull(argv[2], NULL, 10));
    }
    return all_passed ? 0 : 1;
}
