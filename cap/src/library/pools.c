#include "pools.h"

#include "charges.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// The driver grows a pool in steps of this size.
static const uint64_t GROWTH_BYTES = 32 << 20;

typedef struct Pool {
    CUmemoryPool handle;
    GpuBudget *gpu; // NULL for a pool in the host's memory.
    uint64_t charged;
    struct Pool *next;
} Pool;

typedef struct {
    GpuBudget *gpu; // NULL until a graph allocates on this device.
    uint64_t charged;
} Graphs;

// It is recursive because a pool's allocation that does not fit shrinks all pools.
static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static Pool *pools;
static Graphs graphs[MAX_DEVICES];
static _Atomic bool has_pools, graphs_allocate;

// A call that a capture does not allow would spoil it, even from another thread.
static _Atomic int captures;

static Pool *find_or_add(CUmemoryPool handle, GpuBudget *gpu) {
    Pool *pool = pools;
    while (pool && pool->handle != handle) {
        pool = pool->next;
    }
    if (!pool && (pool = malloc(sizeof *pool))) {
        *pool = (Pool){handle, gpu, 0, pools};
        pools = pool;
        has_pools = true;
    }
    return pool;
}

static uint64_t attribute(const Pool *pool, CUmemPool_attribute which) {
    cuuint64_t bytes = 0;
    REAL(cuMemPoolGetAttribute, pool->handle, which, &bytes);
    return bytes;
}

static void recharge(GpuBudget *gpu, uint64_t *charged, uint64_t bytes) {
    budget_add(gpu, bytes - *charged);
    *charged = bytes;
}

static void refresh(Pool *pool) {
    recharge(pool->gpu, &pool->charged, attribute(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT));
}

void graphs_refresh(void) {
    if (!graphs_allocate || captures) {
        return;
    }
    pthread_mutex_lock(&mutex);
    for (CUdevice device = 0; device < MAX_DEVICES; device++) {
        cuuint64_t bytes = 0;
        if (graphs[device].gpu) {
            REAL(cuDeviceGetGraphMemAttribute, device, CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT, &bytes);
            bool grew = bytes > graphs[device].charged;
            recharge(graphs[device].gpu, &graphs[device].charged, bytes);
            if (grew) {
                budget_forget_extra(graphs[device].gpu);
            }
        }
    }
    pthread_mutex_unlock(&mutex);
}

static void refresh_all(bool trim) {
    pthread_mutex_lock(&mutex);
    for (Pool *pool = pools; pool && !captures; pool = pool->next) {
        if (pool->gpu && trim) {
            REAL(cuMemPoolTrimTo, pool->handle, 0);
        }
        if (pool->gpu) {
            refresh(pool);
        }
    }
    graphs_refresh();
    pthread_mutex_unlock(&mutex);
}

void pools_refresh(void) { refresh_all(false); }

void pools_shrink(void) { refresh_all(true); }

// A graph gets its memory only when it is launched. So what cannot fit even now is refused, and the rest is charged
// later.
static bool fits_in_graph(CUdevice device, GpuBudget *gpu, uint64_t bytes) {
    pthread_mutex_lock(&mutex);
    graphs[device].gpu = gpu;
    graphs_allocate = true;
    uint64_t growth = as_amount(bytes > graphs[device].charged ? bytes - graphs[device].charged : 0);
    bool fits = charge_reserve(gpu, growth);
    budget_add(gpu, fits ? -growth : 0);
    pthread_mutex_unlock(&mutex);
    return fits;
}

typedef struct {
    CUdeviceptr *pointer;
    size_t bytes;
    CUmemoryPool pool; // NULL for the device's current pool.
    CUstream stream;
    bool per_thread;
} Request;

static CUresult ask_driver(Request r) {
    if (r.pool) {
        return r.per_thread ? REAL(cuMemAllocFromPoolAsync_ptsz, r.pointer, r.bytes, r.pool, r.stream)
                            : REAL(cuMemAllocFromPoolAsync, r.pointer, r.bytes, r.pool, r.stream);
    }
    return r.per_thread ? REAL(cuMemAllocAsync_ptsz, r.pointer, r.bytes, r.stream)
                        : REAL(cuMemAllocAsync, r.pointer, r.bytes, r.stream);
}

static CUresult take_back(Request request) {
    CUstream stream = request.per_thread && !request.stream ? CU_STREAM_PER_THREAD : request.stream;
    REAL(cuMemFreeAsync, *request.pointer, stream);
    REAL(cuStreamSynchronize, stream);
    pools_shrink();
    return CUDA_ERROR_OUT_OF_MEMORY;
}

// The mutex must be held.
static CUresult allocate_in(Pool *pool, Request request) {
    refresh(pool);
    uint64_t used = attribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT), wanted = used + as_amount(request.bytes);
    uint64_t rounded = (wanted + GROWTH_BYTES - 1) / GROWTH_BYTES * GROWTH_BYTES;
    uint64_t growth = as_amount(wanted > pool->charged ? rounded - pool->charged : 0);
    if (growth && !charge_reserve(pool->gpu, growth)) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    uint64_t expected = pool->charged += growth;
    CUresult result = ask_driver(request);
    refresh(pool);
    // A fragmented pool can grow although it has enough free memory.
    bool over = pool->charged > expected && budget_used(pool->gpu) > pool->gpu->limit_bytes;
    return result == CUDA_SUCCESS && over ? take_back(request) : result;
}

static CUresult allocate(Request request) {
    CUdevice device;
    GpuBudget *gpu = budget_of_current_device(&device);
    CUmemoryPool handle = request.pool;
    if (gpu && captures) {
        return fits_in_graph(device, gpu, request.bytes) ? ask_driver(request) : CUDA_ERROR_OUT_OF_MEMORY;
    }
    if (!gpu || (!handle && REAL(cuDeviceGetMemPool, &handle, device) != CUDA_SUCCESS)) {
        return ask_driver(request);
    }
    pthread_mutex_lock(&mutex);
    graphs_refresh();
    Pool *pool = find_or_add(handle, gpu);
    CUresult result = pool && pool->gpu ? allocate_in(pool, request) : ask_driver(request);
    pthread_mutex_unlock(&mutex);
    return result;
}

EXPORT CUresult cuMemAllocAsync(CUdeviceptr *pointer, size_t bytes, CUstream stream) {
    return allocate((Request){pointer, bytes, NULL, stream, false});
}

EXPORT CUresult cuMemAllocAsync_ptsz(CUdeviceptr *pointer, size_t bytes, CUstream stream) {
    return allocate((Request){pointer, bytes, NULL, stream, true});
}

EXPORT CUresult cuMemAllocFromPoolAsync(CUdeviceptr *pointer, size_t bytes, CUmemoryPool pool, CUstream stream) {
    return pool ? allocate((Request){pointer, bytes, pool, stream, false}) : CUDA_ERROR_INVALID_VALUE;
}

EXPORT CUresult cuMemAllocFromPoolAsync_ptsz(CUdeviceptr *pointer, size_t bytes, CUmemoryPool pool, CUstream stream) {
    return pool ? allocate((Request){pointer, bytes, pool, stream, true}) : CUDA_ERROR_INVALID_VALUE;
}

EXPORT CUresult cuMemPoolCreate(CUmemoryPool *handle, const CUmemPoolProps *properties) {
    pthread_mutex_lock(&mutex);
    CUresult result = REAL(cuMemPoolCreate, handle, properties);
    if (result == CUDA_SUCCESS) {
        bool on_gpu = properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
        find_or_add(*handle, on_gpu ? budget_of_device(properties->location.id) : NULL);
    }
    pthread_mutex_unlock(&mutex);
    return result;
}

EXPORT CUresult cuMemPoolDestroy(CUmemoryPool handle) {
    pthread_mutex_lock(&mutex);
    CUresult result = REAL(cuMemPoolDestroy, handle);
    Pool **link = &pools;
    while (*link && (*link)->handle != handle) {
        link = &(*link)->next;
    }
    Pool *pool = *link;
    if (result == CUDA_SUCCESS && pool) {
        if (pool->gpu) {
            recharge(pool->gpu, &pool->charged, 0);
        }
        *link = pool->next;
        free(pool);
    }
    pthread_mutex_unlock(&mutex);
    return result;
}

static CUresult then_refresh(CUresult result) {
    if (has_pools || graphs_allocate) {
        pools_refresh();
    }
    return result;
}

EXPORT CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t keep) {
    return then_refresh(REAL(cuMemPoolTrimTo, pool, keep));
}

EXPORT CUresult cuDeviceGraphMemTrim(CUdevice device) { return then_refresh(REAL(cuDeviceGraphMemTrim, device)); }

// A pool gives its free memory back at a synchronization, after which another process of the pod may take it.
EXPORT CUresult cuStreamSynchronize(CUstream stream) { return then_refresh(REAL(cuStreamSynchronize, stream)); }

EXPORT CUresult cuStreamSynchronize_ptsz(CUstream stream) {
    return then_refresh(REAL(cuStreamSynchronize_ptsz, stream));
}

EXPORT CUresult cuEventSynchronize(CUevent event) { return then_refresh(REAL(cuEventSynchronize, event)); }

EXPORT CUresult cuCtxSynchronize(void) { return then_refresh(REAL(cuCtxSynchronize)); }

EXPORT CUresult cuCtxSynchronize_v2(CUcontext context) { return then_refresh(REAL(cuCtxSynchronize_v2, context)); }

EXPORT CUresult cuGraphAddMemAllocNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                                       CUDA_MEM_ALLOC_NODE_PARAMS *parameters) {
    bool on_gpu = parameters && parameters->poolProps.location.type == CU_MEM_LOCATION_TYPE_DEVICE;
    GpuBudget *gpu = on_gpu ? budget_of_device(parameters->poolProps.location.id) : NULL;
    return gpu && !fits_in_graph(parameters->poolProps.location.id, gpu, parameters->bytesize)
               ? CUDA_ERROR_OUT_OF_MEMORY
               : REAL(cuGraphAddMemAllocNode, node, graph, dependencies, count, parameters);
}

// A capture begins under the mutex, so that no other thread is in the middle of a query.
#define BEGIN_CAPTURE(call)                                                                                            \
    pthread_mutex_lock(&mutex);                                                                                        \
    CUresult result = call;                                                                                            \
    captures += result == CUDA_SUCCESS;                                                                                \
    pthread_mutex_unlock(&mutex);                                                                                      \
    return result

EXPORT CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode) {
    BEGIN_CAPTURE(REAL(cuStreamBeginCapture_v2, stream, mode));
}

EXPORT CUresult cuStreamBeginCapture_v2_ptsz(CUstream stream, CUstreamCaptureMode mode) {
    BEGIN_CAPTURE(REAL(cuStreamBeginCapture_v2_ptsz, stream, mode));
}

EXPORT CUresult cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode *nodes,
                                            const CUgraphEdgeData *edges, size_t count, CUstreamCaptureMode mode) {
    BEGIN_CAPTURE(REAL(cuStreamBeginCaptureToGraph, stream, graph, nodes, edges, count, mode));
}

EXPORT CUresult cuStreamBeginCaptureToGraph_ptsz(CUstream stream, CUgraph graph, const CUgraphNode *nodes,
                                                 const CUgraphEdgeData *edges, size_t count, CUstreamCaptureMode mode) {
    BEGIN_CAPTURE(REAL(cuStreamBeginCaptureToGraph_ptsz, stream, graph, nodes, edges, count, mode));
}

// A capture that was spoiled, or that left work unjoined, has ended too.
static CUresult end_capture(CUresult result) {
    pthread_mutex_lock(&mutex);
    captures -= captures > 0 && (result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
                                 result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
    pthread_mutex_unlock(&mutex);
    return result;
}

EXPORT CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    return end_capture(REAL(cuStreamEndCapture, stream, graph));
}

EXPORT CUresult cuStreamEndCapture_ptsz(CUstream stream, CUgraph *graph) {
    return end_capture(REAL(cuStreamEndCapture_ptsz, stream, graph));
}

void pools_reset_in_child(void) {
    mutex = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    pools = NULL;
    memset(graphs, 0, sizeof graphs);
    has_pools = graphs_allocate = false;
    captures = 0;
}
