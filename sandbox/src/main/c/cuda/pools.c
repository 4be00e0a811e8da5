// Memory pools and graphs. Work is done at once, and a pool keeps what is freed until it is trimmed. The
// default pools are also trimmed at a synchronization.
#include "cuda/process.h"

#include <stdlib.h>

static const uint64_t GROWTH_BYTES = 32 * MIB;

struct CUmemPoolHandle_st {
    CUdevice device;
    bool on_host;
    uint64_t reserved, used;
};

// A graph is only the memory that it needs at its launch.
struct CUgraph_st {
    uint64_t bytes;
};

typedef struct Piece {
    CUmemoryPool pool;
    uint64_t bytes;
    struct Piece *next;
} Piece;

static struct CUmemPoolHandle_st defaults[MAX_CARDS];
static uint64_t graph_bytes[MAX_CARDS];
static Piece *pieces;
static CUgraph capture;
static bool capture_spoiled;

void spoil_capture(void) { capture_spoiled = capture != NULL; }

CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice device) {
    LOCKED;
    REQUIRE(is_device(device), INVALID_DEVICE);
    spoil_capture();
    defaults[device].device = device;
    *pool = &defaults[device];
    return CUDA_SUCCESS;
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties) {
    bool on_host = properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE;
    *pool = malloc(sizeof **pool);
    **pool = (struct CUmemPoolHandle_st){.device = properties->location.id, .on_host = on_host};
    return CUDA_SUCCESS;
}

static uint64_t in_steps(uint64_t bytes) { return (bytes + GROWTH_BYTES - 1) / GROWTH_BYTES * GROWTH_BYTES; }

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t keep) {
    LOCKED;
    uint64_t needed = in_steps(pool->used > keep ? pool->used : keep);
    spoil_capture();
    if (needed < pool->reserved) {
        device_give_back(pool->device, pool->reserved - needed);
        pool->reserved = needed;
    }
    return CUDA_SUCCESS;
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
    LOCKED;
    REQUIRE(!pool->used, INVALID_VALUE);
    cuMemPoolTrimTo(pool, 0);
    free(pool);
    return CUDA_SUCCESS;
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value) {
    LOCKED;
    spoil_capture();
    *(cuuint64_t *)value = attribute == CU_MEMPOOL_ATTR_USED_MEM_CURRENT ? pool->used : pool->reserved;
    return CUDA_SUCCESS;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *pointer, size_t bytes, CUmemoryPool pool, CUstream stream) {
    LOCKED;
    (void)stream;
    if (capture) {
        capture->bytes += bytes;
        *pointer = (CUdeviceptr)capture;
        return CUDA_SUCCESS;
    }
    if (!pool->on_host && pool->used + bytes > pool->reserved) {
        CUresult result = device_take(pool->device, in_steps(pool->used + bytes) - pool->reserved);
        if (result != CUDA_SUCCESS) {
            return result;
        }
        pool->reserved = in_steps(pool->used + bytes);
    }
    Piece *piece = malloc(sizeof *piece);
    *piece = (Piece){pool, bytes, pieces};
    pool->used += bytes;
    *pointer = (CUdeviceptr)(pieces = piece);
    return CUDA_SUCCESS;
}

CUresult cuMemAllocAsync(CUdeviceptr *pointer, size_t bytes, CUstream stream) {
    LOCKED;
    REQUIRE(current_context(), INVALID_CONTEXT);
    CUdevice device = current_context()->device;
    defaults[device].device = device;
    return cuMemAllocFromPoolAsync(pointer, bytes, &defaults[device], stream);
}

PER_THREAD(cuMemAllocAsync, (CUdeviceptr * pointer, size_t bytes, CUstream stream), pointer, bytes, stream)

PER_THREAD(cuMemAllocFromPoolAsync, (CUdeviceptr * pointer, size_t bytes, CUmemoryPool pool, CUstream stream), pointer,
           bytes, pool, stream)

bool pool_free(CUdeviceptr pointer) {
    LOCKED;
    for (Piece **link = &pieces; *link; link = &(*link)->next) {
        Piece *piece = *link;
        if ((CUdeviceptr)piece == pointer) {
            piece->pool->used -= piece->bytes;
            *link = piece->next;
            free(piece);
            return true;
        }
    }
    return false;
}

CUresult cuStreamSynchronize(CUstream stream) {
    LOCKED;
    (void)stream;
    for (int device = 0; device < MAX_CARDS; device++) {
        cuMemPoolTrimTo(&defaults[device], 0);
    }
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode) {
    LOCKED;
    (void)stream, (void)mode;
    REQUIRE(!capture, ILLEGAL_STATE);
    capture = calloc(1, sizeof *capture);
    capture_spoiled = false;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    LOCKED;
    (void)stream;
    REQUIRE(capture, ILLEGAL_STATE);
    *graph = capture;
    capture = NULL;
    return capture_spoiled ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, unsigned long long flags) {
    (void)flags;
    *executable = (CUgraphExec)graph;
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
    free(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    LOCKED;
    (void)stream;
    CUdevice device = current_context()->device;
    uint64_t needed = ((CUgraph)executable)->bytes;
    uint64_t growth = needed > graph_bytes[device] ? needed - graph_bytes[device] : 0;
    CUresult result = device_take(device, growth);
    graph_bytes[device] += result == CUDA_SUCCESS ? growth : 0;
    return result;
}

CUresult cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void *value) {
    LOCKED;
    (void)attribute;
    spoil_capture();
    *(cuuint64_t *)value = graph_bytes[device];
    return CUDA_SUCCESS;
}

CUresult cuDeviceGraphMemTrim(CUdevice device) {
    LOCKED;
    device_give_back(device, graph_bytes[device]);
    graph_bytes[device] = 0;
    return CUDA_SUCCESS;
}
