// Finds a function by its name and version. NVIDIA's runtime also checks that its driver is genuine, and fails here.
#include "cuda/process.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

CUresult cuDriverGetVersion(int *version) {
    *version = CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuGetExportTable(const void **table, const CUuuid *id) {
    (void)table, (void)id;
    return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared, CUstream stream, void **parameters,
                        void **extra) {
    (void)function, (void)shared, (void)stream, (void)parameters, (void)extra;
    return grid_x && grid_y && grid_z && block_x && block_y && block_z ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

// The newest version of the function that the caller's version of CUDA knows.
static int newest(const char *name, int version) {
    if (!strcmp(name, "cuGetProcAddress")) {
        return version >= 12000 ? 2 : 1;
    }
    if (!strcmp(name, "cuDevicePrimaryCtxReset")) {
        return version >= 11000 ? 2 : 1;
    }
    return !strcmp(name, "cuCtxCreate") && version >= 12050 ? 4 : 2;
}

// The real driver does not call dlsym for this, so neither does this one: a preloaded library may have replaced it.
static void *own_function(const char *name, int version, const char *stream_suffix) {
    void *(*lookup)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
    char symbol[128];
    snprintf(symbol, sizeof symbol, version > 1 ? "%1$s_v%3$d%2$s" : "%1$s%2$s", name, stream_suffix, version);
    return lookup(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), symbol);
}

CUresult cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *status) {
    const char *suffix = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ? "_ptsz" : "";
    *function = NULL;
    for (int candidate = newest(name, version); *name && !*function && candidate > 0; candidate--) {
        *function = own_function(name, candidate, suffix) ?: own_function(name, candidate, "");
    }
    if (status) {
        *status = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    }
    Dl_info caller;
    if (getenv("BERTH_SIM_TRACE_LOOKUPS") && dladdr(__builtin_return_address(0), &caller)) {
        fprintf(stderr, "%s %d was looked up by %s\n", name, version, basename(caller.dli_fname));
    }
    return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags) {
    cuGetProcAddress_v2(name, function, version, flags, NULL);
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
