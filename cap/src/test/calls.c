// Each kind of allocation in one process.
#include "scenarios.h"

#include <dlfcn.h>
#include <nvml.h>

void linear(void) {
    CUdeviceptr first, second;
    size_t pitch;
    start();
    OK(cuMemAlloc(&first, ROOM_MIB * MIB));
    REFUSED(cuMemAlloc(&second, 1));
    REFUSED(cuMemAllocManaged(&second, 1, CU_MEM_ATTACH_GLOBAL));
    OK(cuMemFreeAsync(first, NULL));
    OK(cuMemAllocManaged(&first, 24 * MIB, CU_MEM_ATTACH_GLOBAL));
    // A row of one byte takes a whole pitch of 512.
    OK(cuMemAllocPitch(&second, &pitch, 1, MIB, 4));
    CHECK(free_mib() == FREE_MIB - 24 - 512);
    REFUSED(cuMemAllocPitch(&second, &pitch, 1, MIB, 4));
    CHECK(free_mib() == FREE_MIB - 24 - 512);
}

void arrays(void) {
    CUDA_ARRAY_DESCRIPTOR flat = {8192, 8192, CU_AD_FORMAT_FLOAT, 2};
    CUDA_ARRAY3D_DESCRIPTOR shape = {8192, 8192, 0, CU_AD_FORMAT_FLOAT, 2, 0};
    CUarray array, other;
    CUmipmappedArray mipmap;
    start();
    OK(cuArrayCreate(&array, &flat));
    REFUSED(cuArray3DCreate(&other, &shape));
    REFUSED(cuMipmappedArrayCreate(&mipmap, &shape, 2));
    OK(cuArrayDestroy(array));
    OK(cuMipmappedArrayCreate(&mipmap, &shape, 2));
    CHECK(free_mib() == FREE_MIB - 512 - 128);
    REFUSED(cuArrayCreate(&array, &flat));
    OK(cuMipmappedArrayDestroy(mipmap));
    CHECK(free_mib() == FREE_MIB);
}

// HAMi-core 93 and 217: a pool's memory was not counted, and freeing it failed.
void pools(void) {
    CUdeviceptr first, second;
    CUmemoryPool pool;
    start();
    OK(cuMemPoolCreate(&pool, &(CUmemPoolProps){.location.type = CU_MEM_LOCATION_TYPE_DEVICE}));
    OK(cuMemAllocAsync(&first, 600 * MIB, NULL));
    CHECK(free_mib() == FREE_MIB - 608);
    REFUSED(cuMemAllocAsync(&second, 600 * MIB, NULL));
    REFUSED(cuMemAllocFromPoolAsync(&second, 600 * MIB, pool, NULL));
    OK(cuMemFree(first));
    CHECK(free_mib() == FREE_MIB - 608);
    OK(cuMemAllocFromPoolAsync(&second, 600 * MIB, pool, NULL));
    OK(cuMemFreeAsync(second, NULL));
    OK(cuMemPoolDestroy(pool));
    CHECK(free_mib() == FREE_MIB);

    // NVML shows the budget as another process finds it, without a look at this one's pools.
    nvmlDevice_t device;
    nvmlMemory_t memory;
    OK(cuMemAllocAsync(&first, 600 * MIB, NULL));
    OK(cuMemFreeAsync(first, NULL));
    OK(cuStreamSynchronize(NULL));
    CHECK(!nvmlInit_v2() && !nvmlDeviceGetHandleByIndex_v2(0, &device) && !nvmlDeviceGetMemoryInfo(device, &memory));
    CHECK(memory.free == FREE_MIB * MIB);
}

// HAMi-core 187: memory on the host crashed the library.
void host_memory(void) {
    CUmemGenericAllocationHandle handle;
    CUmemLocation host = {.type = CU_MEM_LOCATION_TYPE_HOST_NUMA, .id = 0};
    CUmemoryPool pool;
    CUdeviceptr pointer;
    start();
    OK(cuMemCreate(&handle, 4096 * MIB, &(CUmemAllocationProp){.location = host}, 0));
    OK(cuMemPoolCreate(&pool, &(CUmemPoolProps){.location = host}));
    OK(cuMemAllocFromPoolAsync(&pointer, 4096 * MIB, pool, NULL));
    CHECK(free_mib() == FREE_MIB);
    OK(cuMemRelease(handle));
}

void virtual_memory(void) {
    CUmemAllocationProp on_gpu = {.location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    CUmemGenericAllocationHandle handle;
    start();
    for (int piece = 1; piece <= 2; piece++) {
        OK(cuMemCreate(&handle, 400 * MIB, &on_gpu, 0));
        OK(cuMemMap(piece * 400 * MIB, 400 * MIB, 0, handle, 0));
        OK(cuMemRelease(handle));
    }
    REFUSED(cuMemCreate(&handle, 400 * MIB, &on_gpu, 0));
    OK(cuMemUnmap(400 * MIB, 800 * MIB));
    CHECK(free_mib() == FREE_MIB);
}

// HAMi-core 192: the library's own calls spoiled a capture.
void graphs(void) {
    CUdeviceptr pooled, captured, other;
    CUgraph graph;
    CUgraphExec executable;
    start();
    OK(cuMemAllocAsync(&pooled, 32 * MIB, NULL));
    OK(cuStreamBeginCapture(NULL, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(cuMemAllocAsync(&captured, 600 * MIB, NULL));
    REFUSED(cuMemAllocAsync(&other, 2048 * MIB, NULL));
    REFUSED(cuMemAlloc(&other, 2048 * MIB));
    CHECK(free_mib() == FREE_MIB - 32);
    OK(cuStreamEndCapture(NULL, &graph));
    OK(cuGraphInstantiate(&executable, graph, 0));
    OK(cuGraphLaunch(executable, NULL));
    REFUSED(cuMemAlloc(&other, 600 * MIB));
    OK(cuDeviceGraphMemTrim(0));
    OK(cuMemAlloc(&other, 600 * MIB));
    OK(cuGraphDestroy(graph));
}

// The agent has measured 600 MiB beyond the charges, and half of them turn out to be a graph's.
void measured(void) {
    CUcontext second;
    CUdeviceptr pointer;
    CUgraph graph;
    CUgraphExec executable;
    start();
    OK(cuStreamBeginCapture(NULL, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(cuMemAllocAsync(&pointer, 300 * MIB, NULL));
    OK(cuStreamEndCapture(NULL, &graph));
    OK(cuCtxCreate(&second, NULL, 0, 0));
    CHECK(free_mib() == FREE_MIB - 100 - 600);
    OK(cuGraphInstantiate(&executable, graph, 0));
    OK(cuGraphLaunch(executable, NULL));
    OK(cuMemAlloc(&pointer, 500 * MIB));
}

void contexts(void) {
    CUcontext extra, refused;
    CUdeviceptr pointer;
    start();
    start();
    OK(cuCtxCreate(&extra, NULL, 0, 0));
    OK(cuMemAlloc(&pointer, 800 * MIB));
    REFUSED(cuCtxCreate(&refused, NULL, 0, 0));
    OK(cuCtxDestroy(extra));
    start();
    CHECK(free_mib() == FREE_MIB);
    OK(cuMemAlloc(&pointer, 800 * MIB));
    OK(cuDevicePrimaryCtxRelease(0));
    CHECK(free_mib() == FREE_MIB - 800);
    OK(cuDevicePrimaryCtxReset(0));
    start();
    CHECK(free_mib() == FREE_MIB);

    // This is the version that cudaDeviceReset uses.
    __typeof__(&cuDevicePrimaryCtxReset) reset;
    OK(cuGetProcAddress("cuDevicePrimaryCtxReset", (void **)&reset, 7000, 0, NULL));
    OK(cuMemAlloc(&pointer, 800 * MIB));
    OK(reset(0));
    start();
    CHECK(free_mib() == FREE_MIB);
}

// HAMi-core 306: a call that failed kept its charge.
void failures(void) {
    CUdeviceptr pointer;
    CUmemGenericAllocationHandle handle;
    start();
    CHECK(cuMemAlloc(NULL, 500 * MIB) == CUDA_ERROR_INVALID_VALUE);
    CHECK(cuMemAllocManaged(&pointer, 500 * MIB, 0) == CUDA_ERROR_INVALID_VALUE);
    CUmemAllocationProp on_gpu = {.location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    CHECK(cuMemCreate(&handle, 500 * MIB, &on_gpu, 1) == CUDA_ERROR_INVALID_VALUE);
    CHECK(cuMemFree(12345) == CUDA_ERROR_INVALID_VALUE);
    REFUSED(cuMemAlloc(&pointer, SIZE_MAX));
    REFUSED(cuMemAllocAsync(&pointer, SIZE_MAX, NULL));
    CHECK(free_mib() == FREE_MIB);
}

// HAMi-core 333: OptiX passes a null pointer.
void views(void) {
    CUdeviceptr pointer;
    size_t total = 0, free = 0;
    nvmlDevice_t device;
    nvmlMemory_t first;
    nvmlMemory_v2_t second = {.version = nvmlMemory_v2};
    start();
    OK(cuMemAlloc(&pointer, 24 * MIB));
    OK(cuMemGetInfo(NULL, &total));
    OK(cuMemGetInfo(&free, NULL));
    CHECK(total == 1024 * MIB && free == 900 * MIB);
    OK(cuDeviceTotalMem(&total, 0));
    CHECK(total == 1024 * MIB);
    CHECK(!nvmlInit_v2() && !nvmlDeviceGetHandleByIndex_v2(0, &device));
    CHECK(!nvmlDeviceGetMemoryInfo(device, &first) && !nvmlDeviceGetMemoryInfo_v2(device, &second));
    CHECK(first.total == 1024 * MIB && first.used == 124 * MIB && first.free == 900 * MIB);
    CHECK(second.total == 1024 * MIB && second.used == 124 * MIB && second.free == 900 * MIB);
}

static void *resolve(__typeof__(&cuGetProcAddress) resolver, const char *name, cuuint64_t flags) {
    void *function = NULL;
    OK(resolver(name, &function, CUDA_VERSION, flags, NULL));
    return function;
}

void lookups(void) {
    CUdeviceptr pointer;
    start();
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    __typeof__(&cuGetProcAddress) first = dlsym(library, "cuGetProcAddress_v2");
    __typeof__(&cuGetProcAddress) second = resolve(first, "cuGetProcAddress", 0);
    __typeof__(&cuMemAlloc) found[] = {dlsym(library, "cuMemAlloc_v2"), dlsym(RTLD_DEFAULT, "cuMemAlloc_v2"),
                                       resolve(first, "cuMemAlloc", 0), resolve(second, "cuMemAlloc", 0)};
    for (size_t i = 0; i < sizeof found / sizeof *found; i++) {
        REFUSED(found[i](&pointer, 2048 * MIB));
    }
    __typeof__(&cuMemAllocAsync) per_thread =
        resolve(second, "cuMemAllocAsync", CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    CHECK(per_thread != resolve(second, "cuMemAllocAsync", 0));
    REFUSED(per_thread(&pointer, 2048 * MIB, NULL));
    CHECK(!resolve(second, "", 0) && !dlsym(library, "cuNoSuchCall") && dlerror());

    Dl_info launch;
    CHECK(dladdr(resolve(second, "cuLaunchKernel", 0), &launch));
    CHECK(dlopen(launch.dli_fname, RTLD_NOW | RTLD_NOLOAD) == library);
}
