// The real functions of NVIDIA's libraries.
#pragma once

#include <cuda.h>
#include <nvml.h>

#undef cuGetProcAddress
#undef cuDeviceGetUuid
#undef cuDevicePrimaryCtxRelease
#undef cuDevicePrimaryCtxReset

// cuda.h declares only the newest version of a function, for the default stream.
CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags);
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device);
CUresult cuDevicePrimaryCtxRelease(CUdevice device);
CUresult cuDevicePrimaryCtxReset(CUdevice device);
CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device);
CUresult cuCtxCreate_v3(CUcontext *context, CUexecAffinityParam *affinities, int count, unsigned flags,
                        CUdevice device);
__typeof__(cuMemAllocAsync) cuMemAllocAsync_ptsz;
__typeof__(cuMemAllocFromPoolAsync) cuMemAllocFromPoolAsync_ptsz;
__typeof__(cuMemFreeAsync) cuMemFreeAsync_ptsz;
__typeof__(cuStreamBeginCapture_v2) cuStreamBeginCapture_v2_ptsz;
__typeof__(cuStreamBeginCaptureToGraph) cuStreamBeginCaptureToGraph_ptsz;
__typeof__(cuStreamEndCapture) cuStreamEndCapture_ptsz;
__typeof__(cuStreamSynchronize) cuStreamSynchronize_ptsz;

// clang-format off
// The functions that the library replaces.
#define HOOKS(X) \
    X(cuGetProcAddress) X(cuGetProcAddress_v2) \
    X(cuCtxCreate_v2) X(cuCtxCreate_v3) X(cuCtxCreate_v4) X(cuCtxDestroy_v2) \
    X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease_v2) X(cuDevicePrimaryCtxReset_v2) \
    X(cuDevicePrimaryCtxRelease) X(cuDevicePrimaryCtxReset) \
    X(cuMemAlloc_v2) X(cuMemAllocPitch_v2) X(cuMemAllocManaged) X(cuMemFree_v2) \
    X(cuMemFreeAsync) X(cuMemFreeAsync_ptsz) \
    X(cuArrayCreate_v2) X(cuArray3DCreate_v2) X(cuMipmappedArrayCreate) X(cuArrayDestroy) X(cuMipmappedArrayDestroy) \
    X(cuMemAllocAsync) X(cuMemAllocAsync_ptsz) X(cuMemAllocFromPoolAsync) X(cuMemAllocFromPoolAsync_ptsz) \
    X(cuMemPoolCreate) X(cuMemPoolDestroy) X(cuMemPoolTrimTo) \
    X(cuStreamBeginCapture_v2) X(cuStreamBeginCapture_v2_ptsz) X(cuStreamEndCapture) X(cuStreamEndCapture_ptsz) \
    X(cuStreamBeginCaptureToGraph) X(cuStreamBeginCaptureToGraph_ptsz) \
    X(cuStreamSynchronize) X(cuStreamSynchronize_ptsz) X(cuEventSynchronize) X(cuCtxSynchronize) X(cuCtxSynchronize_v2) \
    X(cuGraphAddMemAllocNode) X(cuDeviceGraphMemTrim) \
    X(cuMemCreate) X(cuMemRelease) X(cuMemRetainAllocationHandle) X(cuMemMap) X(cuMemUnmap) \
    X(cuMemGetInfo_v2) X(cuDeviceTotalMem_v2) X(nvmlDeviceGetMemoryInfo) X(nvmlDeviceGetMemoryInfo_v2)

// The functions that it only calls.
#define QUERIES(X) \
    X(cuCtxGetCurrent) X(cuCtxGetDevice) X(cuDeviceGetUuid) X(cuDevicePrimaryCtxGetState) X(cuDeviceGetMemPool) \
    X(cuMemPoolGetAttribute) X(cuDeviceGetGraphMemAttribute) X(nvmlDeviceGetUUID)

#define AS_INDEX(name) INDEX_##name,
typedef enum { HOOKS(AS_INDEX) QUERIES(AS_INDEX) FUNCTION_COUNT } Function;
// clang-format on

enum { MAX_DEVICES = 64 };

#define EXPORT __attribute__((visibility("default")))

// Returns NULL while the program has not loaded the function's library, or if the driver lacks the function.
void *driver_function(Function function);

// Calls the real function, or fails as that library does before it is initialized.
#define REAL(name, ...)                                                                                                \
    ({                                                                                                                 \
        __typeof__(&name) real_ = driver_function(INDEX_##name);                                                       \
        real_ ? real_(__VA_ARGS__) : (__typeof__(name(__VA_ARGS__)))NOT_LOADED(#name);                                 \
    })
#define NOT_LOADED(name) ((name)[0] == 'n' ? (int)NVML_ERROR_UNINITIALIZED : (int)CUDA_ERROR_NOT_INITIALIZED)
